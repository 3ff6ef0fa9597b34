# The Makefile's goals for developers. Each first installs the packages that it lacks.
.PHONY: demo test lint bench soak dist deb

# They share a package manager and a build directory.
.NOTPARALLEL:

demo:
	@scripts/install-packages
	@scripts/with-server psql -X -q -f examples/demo.sql

test:
	@scripts/install-packages libgtest-dev postgresql-MAJOR-repack
	@scripts/test

lint:
	@scripts/install-packages libgtest-dev clang-format clang-tidy shellcheck flake8 mypy
	@scripts/lint

# These scripts install their own packages.
bench soak dist deb:
	@scripts/$@
