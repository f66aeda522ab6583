VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST      ?= dist
FAULTS    ?= 500
SOAK      ?= 30m
SEED      ?= 1

# One set of flags for the linter, the tests and the release, so that each
# library is compiled once, and once more for the race detector.
export CGO_ENABLED := 0
export GOFLAGS     := -trimpath

# Property tests draw the same cases on every run, unless another seed is given.
export RAPID_SEED       ?= 1
export RAPID_NOFAILFILE := true

RELEASE      = go build -ldflags '-s -w -X main.version=$(VERSION)'
# The linter vets, so the tests need not.
TEST         = go test -vet off
WITH_SERVERS = ROWCAST_TEST_BINARY=$(CURDIR)/bin/rowcast-faultpoints go run ./test/servers/cmd/with-servers

# A build tag adds files to a package, so each suite names the tests of its own
# files; otherwise it would run those of the suites before it again.
FULL_FILES = $(shell grep -rlE --include='*_test.go' '^//go:build e2e.* && full' .)
E2E_FILES  = $(filter-out $(FULL_FILES),$(shell grep -rl --include='*_test.go' '^//go:build e2e' .))
tests_of   = -run '^($(shell grep -ohE '^func (Test|Example)[A-Za-z0-9_]*' $(1) | cut -c6- | paste -sd'|' -))$$' $(sort $(dir $(1)))

sources = $(shell find . -name '*.$(1)' -not -path './.git/*' -not -path './bin/*')

.PHONY: build demo lint test test-unit test-e2e test-full chaos bench bench-peers dist bin/rowcast-faultpoints

build:
	$(RELEASE) -o bin/ ./cmd/rowcast

demo: build
	go build -o bin/ ./cmd/rowcast-demo
	@bin/rowcast-demo

# The linter's cache is keyed by content but holds absolute paths, so each
# checkout needs its own: another's findings would miss their exclusions.
lint:
	GOLANGCI_LINT_CACHE='$(CURDIR)/bin/lint-cache' go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0 run

test: lint test-unit test-e2e

test-unit:
	CGO_ENABLED=1 $(TEST) -race ./...

test-e2e: bin/rowcast-faultpoints
	@$(WITH_SERVERS) $(TEST) -tags e2e -count 1 -parallel 4 -timeout 15m $(call tests_of,$(E2E_FILES))

test-full: bin/rowcast-faultpoints
	python3.15 -m pip install --quiet --root-user-action ignore --upgrade --target bin/ruff ruff==0.17.9
	bin/ruff/bin/ruff check --no-cache --target-version py315 --extend-select ANN $(call sources,py)
	npx --yes oxlint@1.101.0 --deny-warnings $(call sources,js)
	@$(WITH_SERVERS) $(TEST) -tags e2e,full -count 1 -parallel 3 -timeout 30m $(call tests_of,$(FULL_FILES))

chaos: bin/rowcast-faultpoints
	@$(WITH_SERVERS) $(TEST) -tags e2e,full,chaos -count 1 -v -timeout 3h ./test/chaos -faults $(FAULTS) -soak $(SOAK) -seed $(SEED)

bench: build
	@test/bench/run bench

bench-peers: build
	@test/bench/run peers

bin/rowcast-faultpoints:
	go build -tags faultpoints -o $@ ./cmd/rowcast

dist:
	@mkdir -p '$(DIST)'
	@set -e; rm -f '$(DIST)'/rowcast_*.tar.gz; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; \
		name=rowcast_$(VERSION)_$${os}_$${arch}; \
		echo "$(DIST)/$$name.tar.gz"; \
		GOOS=$$os GOARCH=$$arch $(RELEASE) -o '$(DIST)'/$$name/ ./cmd/rowcast; \
		cp -R LICENSE $(wildcard *.md) configs docs '$(DIST)'/$$name; \
		tar -C '$(DIST)' -czf '$(DIST)'/$$name.tar.gz $$name; \
		rm -r '$(DIST)'/$$name; \
	done
	cd '$(DIST)' && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) rowcast_*.tar.gz > SHA256SUMS
