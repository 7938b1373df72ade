//===- GridKernel.cpp - A linalg op with a launch of its own --------------===//

#include "GridKernel.h"

#include "NestEmitter.h"

#include "spool/Dialect/Runtime/Runtime.h"
#include "spool/Dialect/Transforms/Remarks.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;

void device::launchNest(const Nest &nest, const GPUMachine &machine,
                        bool optimize, KernelLibrary &library) {
  if (optimize &&
      tryLaunchMatmul(nest, library, machine.threads, machine.sharedBytes))
    return explain(nest.op.getLoc(), "kernels", "tiled: through shared memory");

  int64_t threads = std::min(kGridThreads, machine.threads);
  int64_t likelyPoints = std::max<int64_t>(nest.estimatePoints(), 1);
  Schedule schedule;
  if (optimize && nest.combiner) {
    OpOperand *largest = nest.findLargestInput();
    schedule =
        Schedule::forGrid(likelyPoints, nest.estimateTerms(),
                          largest && nest.hasAdjacentTerms(*largest), threads);
  }
  OpBuilder host(nest.op);
  Location loc = nest.op.getLoc();
  Indices extents = nest.getExtents(host);
  Index points = multiply(extents, nest.pointLoops);
  Value partials;
  if (schedule.chunks > 1)
    partials = memref::AllocOp::create(
        host, loc,
        MemRefType::get({schedule.chunks, ShapedType::kDynamic},
                        nest.combiner->getResult(0).getType()),
        ValueRange(points.materialize(host)));

  auto launch = [&](const Schedule &stage, bool combinesPartials) {
    KernelBuilder kernel(nest.op, threads, machine.isCUDA());
    NestEmitter emitter(kernel, nest, kernel.pass(extents));
    if (partials)
      emitter.partials = kernel.getView(partials);
    emitter.combinesPartials = combinesPartials;
    emitter.emitPass(stage, kernel.group / stage.chunks,
                     kernel.group % stage.chunks);
    kernel.launch(library,
                  divideUp(points, threads / stage.lanes) * stage.chunks);
  };
  launch(schedule, /*combinesPartials=*/false);
  if (!partials)
    return;
  Schedule second = Schedule::forGrid(likelyPoints, schedule.chunks,
                                      /*areAdjacent=*/false, threads);
  second.chunks = 1;
  launch(second, /*combinesPartials=*/true);
  rt::ReleaseOp::create(host, loc, partials);
}
