EXTENSION = cdc_scd
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(dir $(firstword $(MAKEFILE_LIST)))cdc_scd.control)
PG_CONFIG ?= pg_config

# These goals install what is missing, so they must work before PGXS exists.
TOOL_GOALS = demo test lint bench soak dist deb

ifneq ($(filter $(TOOL_GOALS),$(MAKECMDGOALS)),)
include scripts/goals.mk
else

ROOT := $(patsubst %/,%,$(dir $(firstword $(MAKEFILE_LIST))))
MODULE_big = cdc_scd
OBJS = $(patsubst $(ROOT)/%.cpp,%.o,$(sort $(wildcard $(ROOT)/src/*/*.cpp $(ROOT)/src/*/*/*.cpp)))
DATA_built = cdc_scd--$(EXTVERSION).sql
DATA = $(patsubst $(ROOT)/%,%,$(wildcard $(ROOT)/sql/upgrade/*.sql))
REGRESS = $(basename $(notdir $(sort $(wildcard $(ROOT)/sql/*.sql))))
REGRESS_OPTS = --load-extension=cdc_scd --encoding=UTF8 --no-locale
EXTRA_CLEAN = $(OBJS:.o=.d)

PG_CPPFLAGS = -iquote $(ROOT)/src -isystem $(includedir_server) -DCDC_SCD_VERSION='"$(EXTVERSION)"'
PG_CXXFLAGS = -std=c++17 -fno-exceptions -fno-rtti -fvisibility=hidden -Wall -Wextra -MMD -MP

# The bitcode step ignores PG_CXXFLAGS.
override with_llvm = no

# Out of tree, look up only sources: VPATH, which pg_buildext sets, would also find the tree's directories and objects.
override VPATH =
vpath %.cpp $(ROOT)
vpath %.control $(ROOT)

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
-include $(OBJS:.o=.d)

# PGXS links with the C compiler.
$(shlib): COMPILER = $(CXX) $(CXXFLAGS)

$(OBJS): cdc_scd.control $(ROOT)/Makefile | $(sort $(dir $(OBJS)))
$(sort $(dir $(OBJS))):
	mkdir -p $@

# The directory changes when a part is renamed or removed.
$(DATA_built): $(sort $(wildcard $(ROOT)/sql/install/*.sql)) $(ROOT)/sql/install
	cat $(filter %.sql,$^) </dev/null > $@

endif
