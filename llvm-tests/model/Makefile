# make -C llvm-tests/model OUT=FOLDER
CXX = clang++-22
CXXFLAGS = -std=c++20 -Wall -Wextra -Werror -gline-tables-only -fPIC
RUNTIME = image module memory streams threads instructions cuda copies queries hip

all: $(OUT)/libmodel.so $(OUT)/retarget

$(OUT)/libmodel.so: $(RUNTIME:%=$(OUT)/%.o)
	$(CXX) -shared $^ -o $@

# Every thread of every kernel goes through these.
$(OUT)/threads.o $(OUT)/instructions.o: CXXFLAGS += -O2 -fno-semantic-interposition
$(OUT)/instructions.o: CXXFLAGS += -ffp-model=strict

$(OUT)/%.o: %.cpp $(wildcard *.h) | $(OUT)
	$(CXX) $(CXXFLAGS) -c $< -o $@

$(OUT)/retarget: retarget.cpp | $(OUT)
	$(CXX) $(CXXFLAGS) -isystem $(shell llvm-config-22 --includedir) $< $(shell llvm-config-22 --ldflags --libs) -o $@

$(OUT):
	mkdir -p $@
