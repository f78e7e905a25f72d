package org.apache.mxnet

import java.util.concurrent.{CompletableFuture, CountDownLatch, TimeUnit}
import org.junit.jupiter.api.Assertions.{assertFalse, assertTrue}
import org.junit.jupiter.api.Test

class ResourceScopeTest extends Checks:
  private def closedAre(resources: NativeResource*)(expected: Boolean*) =
    same(resources.map(_.isDisposed), expected)

  private def onAnotherThread[A](body: => A): CompletableFuture[A] =
    CompletableFuture.supplyAsync(() => body, Thread(_).start())

  @Test def onlyTheResultMovesOut(): Unit =
    val before = vector(1)
    var made = Seq.empty[NDArray]
    ResourceScope.using():
      ResourceScope.using():
        made = Seq(vector(1), vector(1))
        (made(0), before)
      closedAre(made*)(false, true)
    closedAre(made(0), before)(true, false)

  @Test def resultsAreFoundInsideOtherValues(): Unit =
    var made = Seq.empty[NDArray]
    ResourceScope.using():
      made = Seq.fill(5)(vector(1))
      val circle = java.util.ArrayList[Any](java.util.List.of(made(0)))
      circle.add(circle)
      val batch = DataBatch(IndexedSeq(made(1)))
      val returned = NDArray.relu(Map("out" -> made(3)))(made(4))
      (circle, batch, Map("a" -> Some(Array(made(2)))), returned, LazyList.from(0))
    closedAre(made*)(false, false, false, false, true)

  @Test def anExceptionClosesTheScope(): Unit =
    val outer = ResourceScope.getCurrentScope
    var made: NDArray = null
    fails[ArithmeticException]("stop"):
      ResourceScope.using():
        made = vector(1)
        throw ArithmeticException("stop")
    closedAre(made)(true)
    same(ResourceScope.getCurrentScope, outer)

  @Test def scopesMayCloseOutOfOrder(): Unit =
    val outer = ResourceScope.getCurrentScope
    val first, second = ResourceScope()
    val (kept, free, lost) = (vector(1), ResourceScope.unscoped(vector(2)), vector(3))
    first.close()
    second.moveToOuterScope(kept)
    second.close()
    closedAre(kept, free, lost)(false, false, true)
    same(ResourceScope.getCurrentScope, outer)

  @Test def aPartTakesItsOwnerAlong(): Unit =
    val output = ResourceScope.using():
      val executor = (Symbol.Variable("x") * 2).bind(Context.cpu(), Seq(vector(4)))
      executor.forward()
      executor.outputs(0)
    holds(output, 8)

  @Test def anExecutorTakesItsArraysAlong(): Unit =
    val executor = ResourceScope.using()((Symbol.Variable("x") * 2).bind(null, Seq(vector(0))))
    executor.forward(false, "x" -> vector(3))
    holds(executor.outputs(0), 6)
    executor.close()
    closedAre(executor.outputs(0), executor.argArrays(0))(true, false)

  @Test def useAfterCloseIsAnException(): Unit =
    val (array, symbol) = (vector(1, 2), Symbol.Variable("x"))
    val view = array.slice(1)
    for resource <- Seq(array, array, symbol) do resource.close()
    fails[IllegalStateException]("NDArray has been closed")(array.toArray)
    fails[IllegalStateException]("NDArray has been closed")(view + array)
    fails[IllegalStateException]("Symbol has been closed")(symbol.toJson)
    holds(view, 2)

  @Test def aScopeBelongsToOneThread(): Unit =
    var other: NDArray = null
    ResourceScope.using() { other = onAnotherThread(vector(1)).join() }
    assertFalse(other.isDisposed)

  @Test def closingWhileOthersComputeIsSafe(): Unit =
    for _ <- 1 to 30 do
      val (array, started) = (NDArray.ones(4096), CountDownLatch(3))
      val readers = Seq.fill(3):
        onAnotherThread:
          started.countDown()
          fails[IllegalStateException]("closed"):
            while true do ResourceScope.using()(same(NDArray.api.sum(array).toScalar, 4096f))
      started.await()
      array.close()
      readers.foreach(_.get(60, TimeUnit.SECONDS))

  // The arrays of the next two dwarf all others, and take no memory, since nothing writes them.
  @Test def aHandleIsFreedAfterItsLastBorrower(): Unit =
    val array = NDArray.empty(1 << 30)
    val borrowed = array.borrow()
    def isCounted = MemoryPressure.liveBytes >= (4L << 30)
    array.close()
    assertTrue(isCounted)
    borrowed.giveBack()
    assertFalse(isCounted)

  @Test def forgottenArraysAreCollected(): Unit =
    ResourceScope.unscoped(for _ <- 1 to 20 do NDArray.empty(1 << 28))
    def awaitBelow(bytes: Long) = assertTrue:
      (1 to 3000).exists(_ => MemoryPressure.liveBytes < bytes || { Thread.sleep(20); false })
    awaitBelow(18L << 30)
    System.gc()
    awaitBelow(1L << 30)
