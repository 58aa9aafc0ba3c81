.PHONY: bench

bench: $(READY) .tools/lambda/ready .tools/peers/ready database-servers ## Measure the bundle beside its peers (ARGS="cold add" for some sections)
	@$(BIN)/python -m benchmarks.speed $(ARGS)
