package org.apache.mxnet

import java.util.concurrent.{Callable, Executors}
import org.junit.jupiter.api.Test
import scala.jdk.CollectionConverters.*
import scala.util.Using

/** Virtual threads share system threads, and so all that the library keeps for each of those. */
class VirtualThreadTest extends Checks:
  private def onVirtualThreads(count: Int)(job: Int => Unit): Unit =
    val jobs = (1 to count).map[Callable[Unit]](n => () => ResourceScope.using()(job(n)))
    Using.resource(Executors.newVirtualThreadPerTaskExecutor()):
      _.invokeAll(jobs.asJava).forEach(_.get())

  @Test def eachGetsItsOwnLists(): Unit =
    val symbol = Symbol.api.BatchNorm(Some(Symbol.Variable("x")))
    onVirtualThreads(3000): n =>
      val shape = Shape(2, n % 50 + 1)
      val executor = symbol.simpleBind(Context.cpu(), "write", Map("x" -> shape))
      same((executor.gradDict("x").shape, executor.auxArrays(0).size), (shape, shape(1)))
      same(symbol.inferShape(shape)._2, Seq(shape))

  @Test def eachGetsItsOwnErrors(): Unit = onVirtualThreads(1000): n =>
    fails[MXNetError](s"absent_${n}_")(NDArray.invoke(s"absent_${n}_", Nil))

  @Test def recordingIsRefused(): Unit = onVirtualThreads(1): _ =>
    fails[IllegalStateException]("platform thread")(Autograd.record()(()))
    same(Autograd.pause()(Autograd.isRecording), false)
