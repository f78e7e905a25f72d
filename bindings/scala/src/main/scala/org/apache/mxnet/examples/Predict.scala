package org.apache.mxnet
package examples

import java.nio.file.{Files, Path}
import org.apache.mxnet.infer.TrainedModel
import scala.collection.immutable.VectorMap
import scala.jdk.CollectionConverters.*
import scopt.OParser

final case class PredictionOptions(files: Vector[String] = Vector.empty, repeat: Int = 1)

/** Runs a model that was saved in any language, from a file of inputs to a file of outputs. */
object Predict extends Example(PredictionOptions()):
  private val WarmUp = 1000

  protected def parser: OParser[?, PredictionOptions] =
    val builder = OParser.builder[PredictionOptions]
    import builder.*
    def file(name: String, meaning: String) =
      arg[String](name).action((x, o) => o.copy(files = o.files :+ x)).text(meaning)
    OParser.sequence(
      programName("Predict"),
      head("Runs a saved model on the arrays in a file."),
      file("SYMBOL_FILE", "the model's graph"),
      file("PARAMS_FILE", "its parameters"),
      file("INPUT", "a .params file of arrays that are named after the model's inputs"),
      file("OUTPUT", "the .params file to write"),
      opt[Int]("repeat").valueName("N").action((x, o) => o.copy(repeat = x))
        .validate(positive("repeat")(_))
        .text(s"predicts N times, and above $WarmUp reports the memory in use"),
      help("help").text("shows this")
    )

  protected def run(options: PredictionOptions): Unit =
    val model = TrainedModel.load(options.files(0), options.files(1))
    val inputs = NDArray.load2Map(options.files(2))
    var warm = 0L
    for count <- 1 to options.repeat do
      ResourceScope.using():
        val outputs = model.predict(inputs)
        outputs.foreach(_.toArray)
        if count == options.repeat then
          NDArray.save(options.files(3), VectorMap.from(names(model).zip(outputs)))
      if count == WarmUp then warm = residentKiB
    if options.repeat > WarmUp then
      val format = "resident memory: %d KiB after %d predictions, %d KiB after %d"
      say(format, warm, WarmUp, residentKiB, options.repeat)

  // Outputs may share a name, and none must be lost.
  private def names(model: TrainedModel) = model.outputNames.zipWithIndex.map: (name, index) =>
    if model.outputNames.count(_ == name) == 1 then name else s"$name$index"

  private def residentKiB: Long =
    val status = Files.readAllLines(Path.of("/proc/self/status")).asScala
    status.find(_.startsWith("VmRSS:")).get.filter(_.isDigit).toLong
