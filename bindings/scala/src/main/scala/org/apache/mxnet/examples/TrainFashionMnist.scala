package org.apache.mxnet
package examples

import java.nio.file.{Files, Path}
import org.apache.mxnet.module.{FitParams, Module}
import org.apache.mxnet.optimizer.Adam
import scopt.OParser

final case class TrainingOptions(
    data: String = "/usr/share/datasets/fashion-mnist",
    epochs: Int = 5,
    batchSize: Int = 128,
    lr: Double = 0.001,
    seed: Int = 0,
    maxBatches: Int = Int.MaxValue,
    output: Option[String] = None
)

/** Trains a perceptron with one hidden layer on Fashion-MNIST, and prints its test accuracy. */
object TrainFashionMnist extends Example(TrainingOptions()):
  protected def parser: OParser[?, TrainingOptions] =
    val builder = OParser.builder[TrainingOptions]
    import builder.*
    val usual = TrainingOptions()
    OParser.sequence(
      programName("TrainFashionMnist"),
      head("Trains a perceptron on Fashion-MNIST, and prints its test accuracy."),
      opt[String]("data").valueName("FOLDER").action((x, o) => o.copy(data = x))
        .text(s"has the four idx files (default: ${usual.data})"),
      opt[Int]("epochs").valueName("N").action((x, o) => o.copy(epochs = x))
        .validate(positive("epochs")(_)).text(s"passes over the data (default: ${usual.epochs})"),
      opt[Int]("batch-size").valueName("N").action((x, o) => o.copy(batchSize = x))
        .validate(positive("batch-size")(_)).text(s"images a step (default: ${usual.batchSize})"),
      opt[Double]("lr").valueName("X").action((x, o) => o.copy(lr = x))
        .validate(positive("lr")).text(s"Adam's learning rate (default: ${usual.lr})"),
      opt[Int]("seed").valueName("N").action((x, o) => o.copy(seed = x))
        .text(s"fixes the weights and the order (default: ${usual.seed})"),
      opt[Int]("max-batches").valueName("N").action((x, o) => o.copy(maxBatches = x))
        .validate(positive("max-batches")(_)).text("stops each epoch early"),
      opt[String]("output").valueName("PREFIX").action((x, o) => o.copy(output = Some(x)))
        .text("writes PREFIX-symbol.json and PREFIX-0000.params"),
      help("help").text("shows this")
    )

  private def network: Symbol =
    val images = Symbol.Variable("data")
    val hidden = Symbol.api.FullyConnected(Some(images), num_hidden = 256, name = "hidden")
    val active = Symbol.api.relu(Some(hidden), name = "relu")
    val scores = Symbol.api.FullyConnected(Some(active), num_hidden = 10, name = "scores")
    Symbol.api.SoftmaxOutput(Some(scores), name = "softmax")

  private def batches(folder: String, part: String, parameters: (String, Any)*): DataIter =
    def file(name: String) =
      val found = Seq(s"$name.gz", name).map(Path.of(folder, _)).find(Files.exists(_))
      require(found.nonEmpty, s"$folder has no $name.gz; give Fashion-MNIST's folder with --data")
      found.get.toString
    val (images, labels) = (file(s"$part-images-idx3-ubyte"), file(s"$part-labels-idx1-ubyte"))
    IO.MNISTIter(Map("image" -> images, "label" -> labels, "silent" -> true) ++ parameters)

  protected def run(options: TrainingOptions): Unit =
    // A bad folder should fail before the training, not after it.
    for prefix <- options.output do
      Files.createDirectories(Path.of(Model.symbolPath(prefix)).toAbsolutePath.getParent)
    Random.seed(options.seed)
    val train =
      batches(options.data, "train", "batch_size" -> options.batchSize, "seed" -> options.seed)
    // The iterator drops a last batch that is not full, and 100 leaves none.
    val test = batches(options.data, "t10k", "batch_size" -> 100, "shuffle" -> false)

    val module = new Module(network)
    val fitParams = FitParams().setInitializer(Xavier()).setOptimizer(Adam(options.lr.toFloat))
    module.fit(FirstBatches(train, options.maxBatches), None, options.epochs, fitParams)
    options.output.foreach(module.saveCheckpoint(_, 0))
    say("test accuracy: %.4f", module.score(test, Accuracy()).get._2.head)

  private final class FirstBatches(source: DataIter, limit: Int) extends DataIter:
    private var taken = 0
    export source.{batchSize, provideDataDesc, provideLabelDesc}

    def hasNext: Boolean = taken < limit && source.hasNext

    def next(): DataBatch =
      taken += 1
      source.next()

    def reset(): Unit =
      taken = 0
      source.reset()
