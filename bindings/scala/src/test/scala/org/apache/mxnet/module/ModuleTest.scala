package org.apache.mxnet
package module

import java.nio.file.Path
import org.apache.mxnet.io.NDArrayIter
import org.apache.mxnet.optimizer.{Adam, SGD}
import org.junit.jupiter.api.Assertions.assertTrue
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.io.TempDir

class ModuleTest extends Checks:
  private val two = Array(Context.cpu(0), Context.cpu(1))

  private def line(x: Symbol = Symbol.Variable("data")) =
    Symbol.api.FullyConnected(Some(x), num_hidden = 1, name = "line")

  private def regression(x: Symbol = Symbol.Variable("data")) =
    Symbol.api.LinearRegressionOutput(Some(line(x)), name = "softmax")

  private def column(values: Float*) = vector(values*).reshape(Shape(-1, 1))
  private def data(size: Int) = Vector(DataDesc("data", Shape(size, 1)))
  private def label(size: Int) = Some(Vector(DataDesc("softmax_label", Shape(size, 1))))
  private def params = Map("line_weight" -> column(2), "line_bias" -> vector(1))

  private def points(batchSize: Int) =
    val x = counting(10, 1) / 10
    NDArrayIter(Vector(x), Vector(x * 3 - 1), batchSize)

  private def ready(module: Module, size: Int = 2) =
    module.bind(data(size), label(size))
    module.setParams(params, Map.empty)
    module

  private def has(module: Module, weight: Float, bias: Float): Unit =
    holds(module.getParams._1("line_weight"), weight)
    holds(module.getParams._1("line_bias"), bias)

  @Test def aStepFollowsTheMeanGradientOnAnyContexts(): Unit =
    val modules = Seq(Module(regression()), Module(regression(), contexts = two)) :+
      Module.Builder(regression()).setContext(two*).setWorkLoadList(3, 1).build()
    for module <- modules do
      ResourceScope.using()(ready(module, 4).initOptimizer(optimizer = SGD(0.1f, wd = 0.5f)))
      // The errors are 1, 3, 5 and 7, and the bias does not decay.
      module.forwardBackward(DataBatch(Vector(column(0, 1, 2, 3)), Vector(column(0, 0, 0, 0))))
      module.update()
      holds(module.getOutputsMerged().head, 1, 3, 5, 7)
      has(module, 2 - 0.1f * (8.5f + 1), 1 - 0.1f * 4)
    same(modules.last.getOutputs().head.map(_.shape), Seq(Shape(3, 1), Shape(1, 1)))
    same(modules.last.outputShapes, Seq("softmax_output" -> Shape(4, 1)))

  @Test def fitLearnsInFlatMemoryAndCallsBack(): Unit =
    val module = Module(regression(), contexts = two)
    val memory = collection.mutable.Buffer.empty[Long]
    var batches = 0
    val options = FitParams().setEvalMetric(MSE()).setOptimizer(SGD(0.5f, 0.8f))
    options.setBatchEndCallback((_, _, _) => batches += 1)
    options.setEpochEndCallback((_, _, _, _) => memory += MemoryPressure.liveBytes)
    module.fit(points(4), Some(points(3)), 40, options)
    same(batches, 120)
    assertTrue(memory.max <= memory.head, memory.toString)
    assertTrue(module.score(points(5), MAE()).get._2.head < 1e-3)

  @Test def newShapesAndPadding(): Unit =
    val module = ready(Module(regression(), contexts = two))
    holds(module.predict(DataBatch(Vector(column(1, 2, 3, 4, 5)))).head, 3, 5, 7, 9, 11)
    holds(module.predict(points(4)).head, (0 until 10).map(1 + 0.2f * _)*)
    same(module.predictEveryBatch(points(4), numBatch = 2).size, 2)
    // The error is 2 - x, and the last batch has just 0.8 and 0.9.
    holds(vector(module.score(points(8), MAE()).get._2*), (1.65f + 1.15f) / 2)
    refuses("line_weight")(module.predict(DataBatch(Vector(counting(2, 3)))))
    refuses("leaves a context empty")(module.predict(DataBatch(Vector(column(1)))))
    holds(module.predict(DataBatch(Vector(column(1, 2)))).head, 3, 5)

  @Test def gradientsOfTheDataAndFixedParameters(): Unit =
    val module = Module(line(), contexts = two, fixedParamNames = Some(Set("line_weight")))
    module.bind(data(2), inputsNeedGrad = true)
    module.setParams(params, Map.empty)
    val optimizer = SGD(1f)
    optimizer.setRescaleGrad(1)
    module.initOptimizer(optimizer = optimizer)
    module.forward(DataBatch(Vector(column(1, 2))))
    module.backward(Array(column(3, 4)))
    module.update()
    holds(module.getInputGradsMerged().head, 6, 8)
    has(module, 2, -6)

  @Test def aCheckpointGoesOnAsIfUninterrupted(@TempDir folder: Path): Unit =
    val prefix = folder.resolve("a model").toString
    def options = FitParams().setEvalMetric(MSE()).setOptimizer(Adam(0.1f))
    val whole = Module(regression(Symbol.api.BatchNorm(Some(Symbol.Variable("data")), name = "n")))
    whole.fit(points(5), None, 2, options.setEpochEndCallback(Callback.doCheckpoint(prefix, 2)))
    whole.saveOptimizerStates(s"$prefix-0002.states")
    whole.fit(points(5), None, 4, options.setBeginEpoch(2))

    val resumed = Module.loadCheckpoint(prefix, 2, loadOptimizerStates = true)
    resumed.fit(points(5), None, 4, options.setBeginEpoch(2))
    resumed.saveCheckpoint(prefix, 4)
    val (_, args, auxs) = Model.loadCheckpoint(prefix, 4)
    same((args, auxs), whole.getParams)
    same(auxs.keySet, Set("n_moving_mean", "n_moving_var"))

    val other = ready(Module(regression()))
    other.initOptimizer(optimizer = Adam())
    fails[MXNetError]("weight")(other.loadOptimizerStates(s"$prefix-0002.states"))

  @Test def parametersSurviveMistakesRebindingAndTheirLender(): Unit =
    val module = ready(Module(regression()))
    refuses("line_bias")(module.setParams(Map("line_weight" -> column(9)), Map.empty))
    refuses("has shape (2)")(module.setParams(params.map((k, _) => k -> vector(9, 9)), null))
    refuses("lien_bias")(module.setParams(Map("lien_bias" -> vector(9)), null, allowMissing = true))
    module.initParams(Constant(9))
    module.bind(data(3), forTraining = false, forceRebind = true)
    has(module, 2, 1)

    val borrower = Module(regression())
    borrower.bind(data(1), sharedModule = Some(module))
    module.setParams(Map("line_bias" -> vector(5)), null, allowMissing = true)
    module.close()
    holds(borrower.predict(DataBatch(Vector(column(1)))).head, 7)

  @Test def stepsOutOfOrderAreNamed(): Unit =
    val module = Module(regression())
    refuses("no argument image")(Module(regression(), Vector("image")))
    fails[IllegalStateException]("call bind")(module.initParams())
    refuses("labelNames")(module.bind(data(2), Some(Vector(DataDesc("y", Shape(2))))))
    module.bind(data(2), label(2))
    fails[IllegalStateException]("call initParams")(module.forward(points(2).next()))
    module.initParams()
    fails[IllegalStateException]("call initOptimizer")(module.update())
    fails[MXNetError]("dist_snyc")(module.initOptimizer("dist_snyc"))
    module.close()
    fails[IllegalStateException]("closed")(module.getParams)
