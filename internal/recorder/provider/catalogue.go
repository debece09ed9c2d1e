package provider

import (
	"math"
	"runtime/debug"
	"strings"
	"sync"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"
)

const catalogueModule = "charm.land/catwalk"

// catalogue takes milliseconds to read, which a command that names no vendor's model can save.
var catalogue = sync.OnceValue(embedded.GetAll)

// listPrice returns what the catalogue says that an API's maker asks for a model, or nil.
func listPrice(api, id string) *Price {
	for _, vendor := range catalogue() {
		// A vendor whose regions differ is listed once for each, as in VENDOR-REGION.
		if name, _, _ := strings.Cut(string(vendor.ID), "-"); name != api {
			continue
		}
		for _, model := range vendor.Models {
			if model.ID == id && model.CostPer1MIn > 0 && model.CostPer1MOut > 0 {
				return priceOf(model)
			}
		}
	}
	return nil
}

// priceOf takes "in cached" for a write to the cache and "out cached" for a read, as the catalogue
// defines them. Some entries have a read's price in the write's field, which its size gives away:
// a read is cheaper than plain input, and a write never is.
func priceOf(model catwalk.Model) *Price {
	price := &Price{Input: rounded(model.CostPer1MIn), Output: rounded(model.CostPer1MOut), Source: catalogueName()}
	for _, read := range []float64{model.CostPer1MOutCached, model.CostPer1MInCached} {
		if read > 0 && read < model.CostPer1MIn {
			price.CacheRead = rounded(read)
			break
		}
	}
	if model.CostPer1MInCached >= model.CostPer1MIn {
		price.CacheWrite = rounded(model.CostPer1MInCached)
	}
	return price
}

// rounded turns the catalogue's 0.39999999999999997 back into 0.4.
func rounded(dollars float64) *float64 { return new(math.Round(dollars*1e9) / 1e9) }

func catalogueName() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == catalogueModule {
				return "catwalk " + module.Version
			}
		}
	}
	return "catwalk"
}

// AsDeclared returns models without the catalogue's prices, which come with the build, and `batch`, which changes no answer. Neither is a setting.
func AsDeclared(models map[string]*Model) map[string]*Model {
	if models == nil {
		return nil
	}
	declared := make(map[string]*Model, len(models))
	for name, model := range models {
		plain := *model
		if plain.Price != nil && plain.Price.Source != "" {
			plain.Price = nil
		}
		plain.Batch = false
		declared[name] = &plain
	}
	return declared
}
