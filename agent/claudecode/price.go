package claudecode

import "github.com/tenon-go/tenon/provider"

// knownPrice returns nil for a model that the catalogue does not price.
func knownPrice(model string) *provider.Price {
	if info, err := (provider.Config{Model: model}).Info(Name); err == nil && info.Price != nil && info.Price.Output > 0 {
		return info.Price
	}
	return nil
}

// listPrice gives an alias the price of the dearest model that it has lately stood for, and any other name
// without a price, or none, that of the dearest current model.
func listPrice(model string) *provider.Price {
	if price := knownPrice(model); price != nil {
		return price
	}
	switch model {
	case "haiku":
		return &provider.Price{Input: 1, CacheRead: 0.1, CacheWrite: 1.25, Output: 5}
	case "sonnet":
		return &provider.Price{Input: 3, CacheRead: 0.3, CacheWrite: 3.75, Output: 15}
	case "opus":
		return &provider.Price{Input: 5, CacheRead: 0.5, CacheWrite: 6.25, Output: 25}
	}
	return &provider.Price{Input: 10, CacheRead: 1, CacheWrite: 12.5, Output: 50}
}

// withHourlyCache is the price where the cache is kept for an hour. Writing to that costs twice the input.
func withHourlyCache(price *provider.Price) *provider.Price {
	if price == nil {
		return nil
	}
	hourly := *price
	hourly.CacheWrite, hourly.Long = 2*price.Input, withHourlyCache(price.Long)
	return &hourly
}
