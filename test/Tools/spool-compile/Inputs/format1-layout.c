/* Today's header has every field of version 1 where it was. */

#include "format1.h"
#include "spool-c/Library.h"

#define KEEPS(Type, field)                                                     \
  _Static_assert(offsetof(Type, field) == offsetof(Spool##Type, field), #field)
#define SAME_SIZE(Type)                                                        \
  _Static_assert(sizeof(Type) == sizeof(Spool##Type), #Type)

typedef SpoolTensorSpec SpoolSpec;

SAME_SIZE(Tensor);
KEEPS(Tensor, dtype);
KEEPS(Tensor, rank);
KEEPS(Tensor, shape);
KEEPS(Tensor, data);
KEEPS(Tensor, owner);

SAME_SIZE(Spec);
KEEPS(Spec, name);
KEEPS(Spec, dtype);
KEEPS(Spec, rank);
KEEPS(Spec, shape);

SAME_SIZE(Error);
KEEPS(Error, code);
KEEPS(Error, message);

SAME_SIZE(Options);
KEEPS(Options, threads);
KEEPS(Options, device);

SAME_SIZE(Stats);
KEEPS(Stats, launches);
KEEPS(Stats, uploads);
KEEPS(Stats, uploadedBytes);
KEEPS(Stats, downloads);
KEEPS(Stats, downloadedBytes);
KEEPS(Stats, synchronizations);

KEEPS(Library, formatVersion);
KEEPS(Library, name);
KEEPS(Library, signature);
KEEPS(Library, target);
KEEPS(Library, triple);
KEEPS(Library, cpu);
KEEPS(Library, numInputs);
KEEPS(Library, inputs);
KEEPS(Library, numOutputs);
KEEPS(Library, outputs);
KEEPS(Library, numVariables);
KEEPS(Library, create);
KEEPS(Library, destroy);
KEEPS(Library, call);
KEEPS(Library, release);
KEEPS(Library, reset);
KEEPS(Library, cancel);
KEEPS(Library, getStats);
KEEPS(Library, stopTransfers);
