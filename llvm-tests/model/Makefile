# make -C llvm-tests/model OUT=FOLDER
CXX = clang++-22
CXXFLAGS = -std=c++20 -Wall -Wextra -Werror -gline-tables-only
RUNTIME = image.cpp module.cpp memory.cpp cuda.cpp hip.cpp

all: $(OUT)/libmodel.so $(OUT)/retarget

$(OUT)/libmodel.so: $(RUNTIME) $(wildcard *.h) | $(OUT)
	$(CXX) $(CXXFLAGS) -shared -fPIC $(RUNTIME) -o $@

$(OUT)/retarget: retarget.cpp | $(OUT)
	$(CXX) $(CXXFLAGS) -isystem $(shell llvm-config-22 --includedir) $< $(shell llvm-config-22 --ldflags --libs) -o $@

$(OUT):
	mkdir -p $@
