package audit

import (
	"fmt"
	"slices"
)

// weaknesses has the nearest entry of the Common Weakness Enumeration for each stock category.
var weaknesses = map[string]int{
	"access-control": 284, "input-validation": 20, "injection": 74, "arithmetic": 682, "reentrancy": 841, "external-call": 252,
	"oracle": 345, "ordering": 362, "denial-of-service": 400, "cryptography": 327, "data-exposure": 200, "logic": 670,
	"same-function": 841, "cross-function": 841, "read-only": 841, "token-hook": 841,
	"token-order": 683, "price-arithmetic": 682, "slippage": 362, "share-rounding": 682, "spot-oracle": 345, "callback-caller": 940, "ticks": 682,
	"bounds": 118, "missing-value": 476, "error-handling": 703, "resource-leak": 772, "concurrency": 362, "api-misuse": 573,
}

// scores lie inside the ranges that GitHub gives each name.
var scores = map[Severity]string{Info: "0.1", Warning: "1.0", Low: "3.0", Medium: "5.5", High: "8.0", Critical: "9.5"}

func (f Finding) ruleID() string { return f.Detector + "/" + f.Category }

// ruleOf describes the rule of f. GitHub takes a severity only from the rule, so it has that of its worst finding.
func ruleOf(f Finding, all []Finding) sarifRule {
	about := fmt.Sprintf("A flaw of the category %s, found by the detector %s.", f.Category, f.Detector)
	rule := sarifRule{ID: f.ruleID(), ShortDescription: message(f.Detector + ": " + f.Category), FullDescription: message(about), Help: message(checkedNote)}
	if f.Detector == Review().Name { // With a score, GitHub would list ordinary bugs as vulnerabilities.
		rule.Properties.Tags = []string{"correctness"}
	} else {
		ofRule := slices.DeleteFunc(slices.Clone(all), func(other Finding) bool { return other.ruleID() != rule.ID })
		worst := slices.MaxFunc(ofRule, func(a, b Finding) int { return a.Severity.rank() - b.Severity.rank() })
		rule.Properties.Tags = []string{"security"}
		if score, rated := scores[worst.Severity]; rated {
			rule.Properties.Score = score
		}
	}
	if number, known := weaknesses[f.Category]; known {
		rule.Properties.Tags = append(rule.Properties.Tags, fmt.Sprintf("external/cwe/cwe-%03d", number))
	}
	return rule
}
