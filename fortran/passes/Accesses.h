// Who reads and writes a scalar variable, and in which order.
#pragma once
#include "Support.h"

namespace fatlink {

/// The components and constant subscripts that lead to a part of a variable. Empty for all of it.
using Part = SmallVector<Attribute, 2>;

enum class Effect {
  Read,
  Write,  // sets all of the part, without looking at it
  Update, // may read the part, and may set some of it
  Unknown // an update for all we know
};

struct Access {
  Operation *op;
  Effect effect;
  Part part;

  bool mayRead() const { return effect != Effect::Write; }
  bool mayWrite() const { return effect != Effect::Read; }
};

/// A call counts by the intent of its dummy argument, or else by its procedure's body.
SmallVector<Access> accessesOf(hlfir::DeclareOp variable);

/// The parts that the accesses name, each once.
SmallVector<Part> partsOf(ArrayRef<Access> accesses);

/// What becomes of the value that a part has when a region is entered.
struct Fate {
  /// An access that may read that value, or null.
  const Access *read = nullptr;
  /// Whether the part may still have it at the end.
  bool maySurvive = true;
  /// Whether anything may write all of the part.
  bool mayChange = false;
};

Fate fateOf(const Part &part, Region &region, ArrayRef<Access> accesses);

} // namespace fatlink
