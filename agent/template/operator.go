package template

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"
)

func asWhole(value any) (*big.Int, bool) {
	switch v := value.(type) {
	case bool:
		if v {
			return big.NewInt(1), true
		}
		return new(big.Int), true
	case int:
		return big.NewInt(int64(v)), true
	case *big.Int:
		return v, true
	}
	return nil, false
}

func asFloat(value any) (float64, bool) {
	if whole, ok := asWhole(value); ok {
		number, _ := whole.Float64()
		return number, true
	}
	number, ok := value.(float64)
	return number, ok
}

// both converts two operands, and reports whether it could.
func both[T any](convert func(any) (T, bool), left, right any) (a, b T, ok bool) {
	if a, ok = convert(left); ok {
		b, ok = convert(right)
	}
	return a, b, ok
}

func as[T any](value any) (T, bool) {
	converted, ok := value.(T)
	return converted, ok
}

func (r *renderer) operate(operator string, left, right any) any {
	switch operator {
	case "==", "!=":
		return r.equal(left, right) == (operator == "==")
	case "in", "not in":
		return r.contains(right, left) == (operator == "in")
	case "<":
		return r.compare(left, right) < 0
	case "<=":
		return r.compare(left, right) <= 0
	case ">":
		return r.compare(left, right) > 0
	case ">=":
		return r.compare(left, right) >= 0
	case "~":
		return r.join([]any{left, right}, "")
	}
	if a, b, ok := both(asFloat, left, right); ok {
		if b == 0 && strings.ContainsAny(operator, "/%") {
			r.failf("division by zero")
		}
		if x, y, ok := both(asWhole, left, right); ok && operator != "/" && (operator != "**" || b >= 0) {
			return r.wholeArithmetic(operator, x, y)
		}
		return r.finite(floatArithmetic(operator, a, b))
	}
	if _, countFirst := left.(int); countFirst && operator == "*" {
		left, right = right, left
	}
	text, isText := left.(string)
	items, isList := asList(left)
	count, isCount := right.(int)
	switch {
	case operator == "%" && isText:
		return r.printf(text, right)
	case operator == "*" && isText && isCount:
		return r.repeat(text, count)
	case operator == "*" && isList && isCount:
		r.allowItems(count, len(items))
		return slices.Repeat(items, max(count, 0))
	case operator == "+":
		if _, _, ok := both(as[string], left, right); ok {
			return r.join([]any{left, right}, "")
		}
		if a, b, ok := both(asListOrNone, left, right); ok {
			r.allowItems(len(a)+len(b), 1)
			return slices.Concat(a, b)
		}
	}
	r.failf("%q does not apply to %s and %s", operator, describe(left), describe(right))
	return nil
}

func asListOrNone(value any) ([]any, bool) {
	items, ok := asList(value)
	return items, ok || value == nil
}

func (r *renderer) repeat(text string, count int) string {
	r.allowText(count, len(text))
	repeated := strings.Repeat(text, max(count, 0))
	r.spendOn(repeated)
	return repeated
}

func (r *renderer) finite(number float64) float64 {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		r.failf("the result is not a finite number")
	}
	return number
}

func (r *renderer) wholeArithmetic(operator string, a, b *big.Int) any {
	allow := func(fits bool) {
		if !fits {
			r.failf("%w: an integer of more than %d bits", ErrLimit, maxIntBits)
		}
	}
	allow(max(a.BitLen(), b.BitLen()) <= maxIntBits)
	result := new(big.Int)
	switch operator {
	case "+":
		result.Add(a, b)
	case "-":
		result.Sub(a, b)
	case "*":
		result.Mul(a, b)
	case "**":
		allow(b.IsInt64() && b.Int64() <= int64(maxIntBits/max(a.BitLen()-1, 1)))
		result.Exp(a, b, nil)
	default: // Jinja rounds a quotient down, and Go towards zero.
		_, remainder := result.QuoRem(a, b, new(big.Int))
		if remainder.Sign() == -b.Sign() {
			result.Sub(result, big.NewInt(1))
			remainder.Add(remainder, b)
		}
		if operator == "%" {
			result = remainder
		}
	}
	allow(result.BitLen() <= maxIntBits)
	return narrow(result)
}

func floatArithmetic(operator string, a, b float64) float64 {
	switch operator {
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	case "/":
		return a / b
	case "**":
		return math.Pow(a, b)
	}
	remainder := math.Mod(a, b)
	if remainder != 0 && remainder < 0 != (b < 0) {
		remainder += b
	}
	if operator == "%" {
		return remainder
	}
	return math.Round((a - remainder) / b)
}

func (r *renderer) equal(left, right any) (same bool) {
	r.spend(1)
	if a, b, ok := both(asList, left, right); ok {
		r.descend(func() { same = slices.EqualFunc(a, b, r.equal) })
		return same
	}
	if a, b, ok := both(as[*dict], left, right); ok {
		r.descend(func() {
			same = len(a.keys) == len(b.keys) && !slices.ContainsFunc(a.keys, func(key any) bool {
				other, ok := b.values[key]
				return !ok || !r.equal(a.values[key], other)
			})
		})
		return same
	}
	order, ordered := r.compareScalars(left, right)
	return ordered && order == 0 || left == nil && right == nil
}

func (r *renderer) compareScalars(left, right any) (order int, ok bool) {
	if a, b, ok := both(as[string], left, right); ok {
		r.spend(min(len(a), len(b)) / bytesPerStep)
		return cmp.Compare(a, b), true
	}
	if a, b, ok := both(asWhole, left, right); ok {
		return a.Cmp(b), true
	}
	a, b, ok := both(asFloat, left, right)
	return cmp.Compare(a, b), ok
}

func (r *renderer) compare(left, right any) (order int) {
	r.spend(1)
	if a, b, ok := both(asList, left, right); ok {
		r.descend(func() { order = slices.CompareFunc(a, b, r.compare) })
		return order
	}
	order, ok := r.compareScalars(left, right)
	if !ok {
		r.failf("%s and %s have no order", describe(left), describe(right))
	}
	return order
}

func (r *renderer) contains(container, wanted any) bool {
	switch v := container.(type) {
	case string:
		part, ok := wanted.(string)
		if !ok {
			r.failf("%s cannot be in a string", describe(wanted))
		}
		r.spendOn(v)
		return strings.Contains(v, part)
	case *dict:
		_, found := v.get(wanted)
		return found
	}
	return slices.ContainsFunc(r.items(container), func(item any) bool { return r.equal(item, wanted) })
}
