.PHONY: bench-farm

bench-farm: $(READY) ## Time the farm's lists and comparisons at 1,000 properties and 100,000 batches
	$(BIN)/python -m benchmarks.farm
