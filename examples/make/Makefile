CUDA_PATH ?= /usr/local/cuda
ARCHS ?= sm_80 sm_90

# Without fatlink, this line would read `CXX = clang++`.
CXX = fatlink cc clang++
CXXFLAGS = -O2 -MMD -MP --cuda-path=$(CUDA_PATH) $(ARCHS:%=--offload-arch=%)
LDLIBS = -L$(CUDA_PATH)/lib64 -lcudart

squares: squares.o
	$(CXX) $^ $(LDLIBS) -o $@

# The + lets the host and device compiles take jobs from `make -j`.
%.o: %.cu
	+$(CXX) $(CXXFLAGS) -c $< -o $@

-include squares.d
