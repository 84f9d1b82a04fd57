CFLAGS = -O2 -g -fopenmp -MMD
CXXFLAGS = $(CFLAGS)
FFLAGS = -O2 -g -fopenmp

teams: main.o size.o size_module.o size_user.o
	$(FC) -fopenmp $^ -lstdc++ -o $@

%.o: %.f90
	$(FC) $(FFLAGS) -c $<

size_user.o: size_module.o
-include main.d size.d
