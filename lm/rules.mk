# The language-model stage. lm/NAME.arpa is the model that recipe NAME selected on dev.
# lm/NAME.4gram.arpa, for any order from 2 to 6, is one estimated from its ported corpus.

lm/%.arpa: $(OUT)/%/results.json
	@test ! -f $(<D)/lm.arpa || cp $(<D)/lm.arpa $@  # a port with no translator has none

define order_rule
lm/%.$(1)gram.arpa: $(OUT)/%/results.json
	$(SLU_PORT) lm $$(<D)/train.jsonl --lang $$(call target_language,$$*) --order $(1) --out $$@
endef
target_language = $(shell sed -n 's/^to *= *"\(.*\)"/\1/p' recipes/$(1)/recipe.toml)
$(foreach order,2 3 4 5 6,$(eval $(call order_rule,$(order))))
