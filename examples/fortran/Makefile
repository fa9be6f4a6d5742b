ARCHS ?= sm_80 sm_90

# With NVIDIA's compiler, this line would read `FC = nvfortran`.
FC = fatlink cc flang-22
FFLAGS = -O2 $(ARCHS:%=--offload-arch=%)

survey: north.o south.o
	$(FC) $^ $(LDLIBS) -o $@

%.o: %.cuf
	$(FC) $(FFLAGS) -c $< -o $@

# south.cuf uses the module of north.cuf.
south.o: north.o
