# A Makefile as it is written for nvcc.
NVCC ?= nvcc
RELEASE := $(shell $(NVCC) --version | sed -n 's/.*release \([0-9]*\)\..*/\1/p')
FLAGS = -O2 -std=c++17 -gencode arch=compute_80,code=sm_80 -Xcompiler -Wall,-fPIC -DRELEASE=$(RELEASE) -MMD -MP

program: main.o libscale.a plain.o other.o
	$(NVCC) $(FLAGS) -L. -lscale main.o plain.o other.o $(LDFLAGS) -o $@
libscale.a: scale.o
	$(NVCC) -lib $^ -o $@
%.o: %.cu
	$(NVCC) $(FLAGS) -dc $<
%.o: %.c
	$(NVCC) $(FLAGS) -c $<
%.o: %.cpp
	$(NVCC) $(FLAGS) -c $<
-include *.d
