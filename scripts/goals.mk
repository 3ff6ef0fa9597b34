# The Makefile's goals for developers. Each first installs the packages that it lacks.
.PHONY: demo test lint bench soak dist deb

# They share a package manager and a build directory.
.NOTPARALLEL:

demo:
	@scripts/install-packages
	@scripts/with-server psql -X -q -f examples/demo.sql

test:
	@scripts/install-packages libgtest-dev python3-psycopg postgresql-MAJOR-cron postgresql-MAJOR-repack
	@scripts/test

lint:
	@scripts/install-packages libgtest-dev python3-psycopg clang-format clang-tidy shellcheck flake8 mypy
	@scripts/lint

bench:
	@scripts/install-packages python3 postgresql-MAJOR-periods postgresql-MAJOR-pgq3 postgresql-MAJOR-tablelog
	@scripts/bench

soak:
	@scripts/install-packages python3-psycopg
	@scripts/soak

# Both packages hold the last commit, so no stray file gets into one.
RELEASE = cdc_scd-$(EXTVERSION)
COMMENT = $(shell sed -n "s/^comment = '\(.*\)'/\1/p" cdc_scd.control)

dist:
	@git diff --quiet HEAD cdc_scd.control || { echo "Commit cdc_scd.control first." >&2; exit 1; }
	@mkdir -p build
	@sed 's/@VERSION@/$(EXTVERSION)/; s/@COMMENT@/$(COMMENT)/' scripts/META.json.in > build/META.json
	@git archive --prefix=$(RELEASE)/ --add-file=build/META.json --output=build/$(RELEASE).zip HEAD
	@echo build/$(RELEASE).zip

# In a copy, because dpkg-buildpackage changes its tree and writes beside it.
deb:
	@scripts/install-packages build-essential debhelper postgresql-server-dev-all
	@set -e; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; \
	export PG_SUPPORTED_VERSIONS=$$($(PG_CONFIG) --version | sed 's/^PostgreSQL \([0-9]*\).*/\1/'); \
	git archive --prefix=$(RELEASE)/ HEAD | tar -x -C "$$work"; \
	(cd "$$work/$(RELEASE)" && pg_buildext updatecontrol && MAKEFLAGS= DEB_BUILD_OPTIONS="nocheck $$DEB_BUILD_OPTIONS" \
	    dpkg-buildpackage --build=binary --no-sign --build-profiles=nocheck --jobs-force=auto); \
	mkdir -p build; cp -v "$$work"/*.deb build/
