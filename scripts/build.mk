# Read after the Makefile by scripts/build: what only developers build, and how.

# conda-forge's servers name the compiler that built them, with its flags and headers.
ifeq ($(shell command -v $(firstword $(CXX))),)
CC = gcc
CXX = g++
override CXXFLAGS := $(filter-out -fexcess-precision=standard -Wmissing-variable-declarations,$(CXXFLAGS))
STAND_IN_HEADERS = xlocale.h
endif
override CXXFLAGS += $(EXTRA_CXXFLAGS)

xlocale.h:
	echo '#include <locale.h>' > $@

sources = $(patsubst $(ROOT)/%,%,$(shell find $(addprefix $(ROOT)/,$1) -name '*.cpp'))

# The unit tests, with the directories of src/ that they include. No server header is on the path, so those stay pure.
UNIT_DIRS := $(sort $(shell sed -n 's|^.include "\([a-z_]*\)/.*|src/\1|p' $(ROOT)/test/unit/*))
UNIT_OBJS := $(patsubst %.cpp,unit/%.o,$(call sources,test/unit $(UNIT_DIRS)))
# At -O1, gcc takes a checked std::optional for uninitialized.
UNIT_FLAGS = -std=c++17 -g -O1 -Wall -Wextra -Wno-maybe-uninitialized -D_GLIBCXX_ASSERTIONS $(EXTRA_CXXFLAGS)

unit/run: $(UNIT_OBJS) $(ROOT)/test/unit
	$(CXX) $(UNIT_FLAGS) -o $@ $(UNIT_OBJS) -lgtest_main -lgtest -pthread

$(UNIT_OBJS): unit/%.o: $(ROOT)/%.cpp
	mkdir -p $(@D)
	$(CXX) $(UNIT_FLAGS) -I$(ROOT)/src -MMD -MP -c -o $@ $<

# The libpq clients only wait for the server, so they are not optimized.
BENCH_OBJS := $(patsubst %.cpp,%.o,$(call sources,bench))
STRESS_OBJS := $(patsubst %.cpp,%.o,$(call sources,test/stress))

bench/measure: $(BENCH_OBJS)
test/stress/driver: $(STRESS_OBJS)
bench/measure test/stress/driver:
	$(CXX) -pthread -o $@ $^ $(libdir)/libpq.so -Wl,-rpath,$(libdir)

$(BENCH_OBJS) $(STRESS_OBJS): %.o: $(ROOT)/%.cpp
	mkdir -p $(@D)
	$(CXX) -std=c++17 -Wall -Wextra -pthread -isystem $(includedir) -MMD -MP -c -o $@ $<

# Through make, clang-tidy is parallel and skips the files that passed and have not changed.
TIDY_STAMPS := $(patsubst %.cpp,tidy/%.ok,$(call sources,src test bench examples))
TIDY_FLAGS = -std=c++17 $(CPPFLAGS) -isystem $(includedir) -I$(ROOT)/src

tidy: $(TIDY_STAMPS)

# The output of a file that passes is only a count of warnings in system headers.
$(TIDY_STAMPS): tidy/%.ok: $(ROOT)/%.cpp $(ROOT)/.clang-tidy
	mkdir -p $(@D)
	$(CXX) $(TIDY_FLAGS) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	clang-tidy --quiet $< -- $(TIDY_FLAGS) > $(@:.ok=.log) 2>&1 || { cat $(@:.ok=.log); exit 1; }
	touch $@

# This file changes with the server or the flags, and then everything is built again.
settings: export SETTINGS = $(VERSION) $(bindir) $(EXTRA_CXXFLAGS)
settings: always
	echo "$$SETTINGS" | cmp -s - $@ || echo "$$SETTINGS" > $@

.PHONY: tidy always
DEVELOPER_PRODUCTS = $(UNIT_OBJS) $(BENCH_OBJS) $(STRESS_OBJS) $(TIDY_STAMPS)
$(OBJS) $(DEVELOPER_PRODUCTS): settings | $(STAND_IN_HEADERS)
-include $(addsuffix .d,$(basename $(DEVELOPER_PRODUCTS)))
