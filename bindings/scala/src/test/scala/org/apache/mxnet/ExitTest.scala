package org.apache.mxnet

import java.nio.file.Path
import org.junit.jupiter.api.Test

/** The JVM calls C's `exit` on a thread of its own, which the library has never seen. */
object ExitWithWorkPending:
  def main(arguments: Array[String]): Unit =
    val weight = NDArray.ones(Shape(64, 32, 3, 3))
    val params = Map("kernel" -> Shape(3, 3), "num_filter" -> 64, "num_group" -> 2, "no_bias" -> 1)
    // Grouped convolutions run on oneDNN, which looks each new shape up in a static cache.
    for side <- 64 until 112 do
      val image = NDArray.ones(Shape(4, 64, side, side))
      NDArray.invoke("Convolution", Seq(image, weight), params)
      if side == 64 then NDArray.waitall()
    sys.exit(7)

class ExitTest extends Checks:
  @Test def exitWaitsForKernels(): Unit =
    val java = Path.of(sys.props("java.home"), "bin", "java").toString
    val main = ExitWithWorkPending.getClass.getName.stripSuffix("$")
    val command = Seq(java, "-XX:+SuppressFatalErrorMessage", "-cp", sys.props("java.class.path"))
    same(sys.process.Process(command :+ main).!(sys.process.ProcessLogger(_ => ())), 7)
