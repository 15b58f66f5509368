#include "src/diagnosis/failure.h"

#include <ATen/TensorIndexing.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "src/diagnosis/stock_type.h"
#include "src/guard/settings.h"
#include "src/rules/demands.h"

namespace atguard {
namespace {

struct Wording {
  const char* plural;
  /// Why the value is wrong. May be empty.
  const char* because;
  const char* found = "{argument}{position} is {value}";
};

Wording wording_of(Meaning meaning) {
  switch (meaning) {
    case Meaning::Dimension:
      return {"indices", "dimension {dim} of {table} has size {size}"};
    case Meaning::Element:
      return {"indices", "{table} has {size} elements"};
    case Meaning::Row:
      return {"indices", "{table} has {size} rows"};
    case Meaning::Class:
      return {"targets", "{table} has {size} classes"};
    case Meaning::Plane:
      return {"indices", "each channel of {table} has {size} elements"};
    case Meaning::Offset:
      return {"offsets", "{table} has {size} entries"};
    case Meaning::Size:
      return {"indices", "the size is {size}"};
    case Meaning::Pivot:
      return {"pivots", "{table} has {size} rows"};
    case Meaning::Mapped:
      return {"indices", "{table} has {size} rows",
              "{argument} sends indices{position} to {value}"};
    case Meaning::Probability:
      return {"values", "it must be a probability"};
    case Meaning::Weight:
      return {"weights", "a weight must be finite and not negative"};
    case Meaning::WeightSum:
      return {"sums", "a row needs a finite sum above 0", "{argument}{position} sums to {value}"};
    case Meaning::Amount:
      return {"values", ""};
    case Meaning::Magnitude:
      return {"magnitudes", "", "the magnitude of {argument}{position} is {value}"};
    case Meaning::Total:
      return {"totals", "{table} calls for {size}", "{argument}{position} comes to {value} in all"};
    case Meaning::Selected:
      return {"", "{table} has {size}", "{argument} selects {value} elements"};
    case Meaning::GroupSize:
      return {"offsets", "groups must start at multiples of {size}",
              "{argument}{position} leaves a remainder of {value}"};
    case Meaning::Step:
      return {"steps", "indices must rise within a row",
              "{argument}{position} is followed by a step of {value}"};
    case Meaning::Unpaired:
      return {"pivots", "negative pivots must come in adjacent pairs"};
    case Meaning::Rank:
      return {"", "{table} calls for {size}", "{argument} has {value} dimensions"};
    case Meaning::Length:
      return {"", "{table} calls for {size}", "dimension {dim} of {argument} has size {value}"};
    case Meaning::Count:
      return {"", "{table} calls for {size}", "{argument} has {value} entries"};
    case Meaning::Remainder:
      return {"", "it must be made of whole blocks of {size}",
              "{argument} leaves a remainder of {value}"};
    case Meaning::Assertion:
      break;
  }
  return {"", "", "the condition is false"};
}

std::string spell(long double number, at::ScalarType dtype) {
  if (!at::isFloatingType(dtype)) return fmt::to_string(static_cast<int64_t>(number));
  if (std::isnan(number)) return "NaN";
  return dtype == at::kDouble ? fmt::to_string(static_cast<double>(number))
                              : fmt::to_string(static_cast<float>(number));
}

detail::Facts facts_of(const Failure& failure) {
  const Subject& subject = failure.subject;
  const kernels::Finding& finding = failure.finding;
  const auto number = [&](int64_t bits) { return number_of(bits, subject.dtype); };
  const int64_t total = c10::multiply_integers(subject.sizes);
  const int64_t copies = total / c10::multiply_integers(subject.stored);
  const bool all_nan = finding.nans * copies == total;

  detail::Facts facts;
  facts.op = failure.op == "index_fill_" && subject.item >= 0 ? "index_put_" : failure.op;
  facts.argument =
      subject.item < 0 ? subject.argument : fmt::format("{}[{}]", subject.argument, subject.item);
  facts.site = failure.origin.describe();
  facts.position.resize(subject.stored.size());
  int64_t rest = finding.position;
  for (size_t dim = subject.stored.size(); dim-- > 0; rest /= subject.stored[dim]) {
    facts.position[dim] = rest % subject.stored[dim];
  }
  facts.numbers = {.value = number(finding.value),
                   .legal_low = number(subject.limit.range.low),
                   .legal_high = number(subject.limit.range.high),
                   .seen_low = number(all_nan ? finding.value : finding.low),
                   .seen_high = number(all_nan ? finding.value : finding.high),
                   .count = finding.count * copies,
                   .total = total,
                   .nans = finding.nans * copies};
  facts.hint = hint_for(failure, facts);
  return facts;
}

std::string valid_values(const Subject& subject, const detail::Facts::Numbers& numbers) {
  const Limit& limit = subject.limit;
  const bool plain = limit.meaning == Meaning::Amount || limit.meaning == Meaning::Magnitude;
  if (limit.meaning > Meaning::Probability && !plain) return "";
  const std::string low = spell(numbers.legal_low, subject.dtype);
  std::string text = fmt::format("{} to {}", low, spell(numbers.legal_high, subject.dtype));
  if (limit.range.high < limit.range.low) text = "none";
  // An upper bound that only keeps a sum from overflowing is named only to a value above it.
  const bool technical = limit.size == kUnbounded && numbers.value < numbers.legal_low;
  if (limit.range.high == kUnbounded || std::isinf(numbers.legal_high) || technical) {
    text = "at least " + low;
  }
  if (limit.range.exempts && !at::isFloatingType(subject.dtype)) {
    text +=
        fmt::format(", or {} {}", limit.meaning == Meaning::Class ? "ignore_index" : "padding_idx",
                    limit.range.exempt);
  }
  return fmt::format(" (valid: {})", text);
}

std::string table_name(const Subject& subject) {
  if (const at::Tensor table{subject.table ? subject.table->lock()
                                           : at::Tensor{}.getIntrusivePtr()};
      table.defined()) {
    if (Role role = role_of(table); role.kind == Role::Kind::Member) return std::move(role.name);
  }
  return subject.table_name;
}

std::string first_line(const Failure& failure, const detail::Facts& facts) {
  const Subject& subject = failure.subject;
  const Limit& limit = subject.limit;
  Wording wording = wording_of(limit.meaning);
  std::string valid = valid_values(subject, facts.numbers);
  if (limit.order != Order::Any && !limit.range.refuses(failure.finding.value)) {
    const bool first = facts.position.empty() || facts.position.back() == 0;
    wording.because = first ? "the first offset must be 0" : "the one before it is {previous}";
    valid.clear();
  }
  const std::string pattern = fmt::format(
      "{}{}{}", wording.found, *wording.because == '\0' ? "" : ", but ", wording.because);
  const std::string position =
      facts.position.empty() ? "" : fmt::format("[{}]", fmt::join(facts.position, ", "));
  return fmt::format(fmt::runtime(pattern), fmt::arg("argument", facts.argument),
                     fmt::arg("position", position),
                     fmt::arg("value", spell(facts.numbers.value, subject.dtype)),
                     fmt::arg("previous", failure.finding.previous), fmt::arg("dim", limit.dim),
                     fmt::arg("size", limit.size), fmt::arg("table", table_name(subject))) +
         valid + (subject.note.empty() ? "" : ": " + subject.note);
}

std::string census(const Subject& subject, const detail::Facts::Numbers& numbers) {
  const auto verb = [](int64_t count) { return count == 1 ? "is" : "are"; };
  const int64_t outside = numbers.count - numbers.nans;
  const char* fault = subject.limit.order == Order::Any ? "out of range" : "out of range or order";
  const int64_t leading = numbers.nans > 0 ? numbers.nans : outside;
  std::string text = fmt::format("{} of {} {} {} {}", leading, numbers.total,
                                 wording_of(subject.limit.meaning).plural, verb(leading),
                                 numbers.nans > 0 ? "NaN" : fault);
  if (numbers.nans > 0 && outside > 0) {
    text += fmt::format(" and {} {} {}", outside, verb(outside), fault);
  }
  if (numbers.nans == numbers.total) return text;
  return fmt::format("{}; {} span {} to {}", text, numbers.nans > 0 ? "the numbers" : "they",
                     spell(numbers.seen_low, subject.dtype),
                     spell(numbers.seen_high, subject.dtype));
}

/// The position of an index tensor as its caller counts: ATen drops integers from the list, and
/// spells an ellipsis out.
int item_as_written(const Check& check) {
  if (this_thread.scope == nullptr) return check.item;
  const auto subscripts = this_thread.scope->subscripts();
  const auto is_checked = [&](const at::Tensor& tensor) {
    return check.item < 0 ? tensor.is_alias_of(check.values) : tensor.is_same(check.values);
  };
  int nearest = -1;
  for (int i = 0; std::cmp_less(i, subscripts.size()); ++i) {
    if (subscripts[i].is_tensor() && is_checked(subscripts[i].tensor()) &&
        (nearest < 0 || std::abs(i - check.item) <= std::abs(nearest - check.item))) {
      nearest = i;
    }
  }
  return nearest < 0 ? check.item : nearest;
}

StockType stock_type_of(const Failure& failure) {
  const Limit& limit = failure.subject.limit;
  const kernels::Finding& found = failure.finding;
  const bool stock_wraps = limit.wraps && found.bad_low >= -limit.size && found.bad_high < 0;
  return stock_wraps ? StockType::Runtime : limit.stock;
}

}  // namespace

Subject::Subject(const Check& check)
    : limit(check.limit),
      argument(check.argument),
      item(item_as_written(check)),
      dtype(check.values.scalar_type()),
      sizes(check.values.sizes()),
      stored(sizes),
      table_name(check.table_name),
      note(check.note) {
  for (size_t dim = 0; dim < stored.size(); ++dim) {
    if (check.values.strides()[dim] == 0) stored[dim] = 1;
  }
  // Later versions of ATen turn x[i] = 1 into index_fill_, with i flattened.
  if (check.item < 0 && item >= 0) {
    argument = "indices";
    const at::Tensor& written = this_thread.scope->subscripts()[item].tensor();
    if (written.dim() > 1) stored = sizes = written.sizes();
  }
  if (check.table != nullptr) table.emplace(check.table->getIntrusivePtr());
}

Diagnosis diagnose(const Failure& failure) {
  const bool index = failure.subject.limit.meaning < Meaning::Probability;
  detail::Facts facts = facts_of(failure);
  std::string message = fmt::format("atguard::{}: {}: {}", index ? "IndexError" : "ValueError",
                                    facts.op, first_line(failure, facts));
  if (facts.numbers.total > 1) message += "\n  " + census(failure.subject, facts.numbers);
  if (!facts.hint.empty()) message += "\n  hint: " + facts.hint;
  if (!facts.site.empty()) message += "\n  at " + facts.site;
  return {index ? Diagnosis::Type::Index : Diagnosis::Type::Value, std::move(message),
          std::move(facts), stock_type_of(failure)};
}

std::string_view Diagnosis::headline() const {
  const std::string_view line = std::string_view{message}.substr(0, message.find('\n'));
  return type == Type::Other ? line : line.substr(line.find(' ') + 1);
}

void Diagnosis::raise() const {
  if (type == Type::Index) throw_in_place_of(stock, IndexError{message, facts});
  if (type == Type::Value) throw_in_place_of(stock, ValueError{message, facts});
  throw c10::Error{message};
}

}  // namespace atguard
