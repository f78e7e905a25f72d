package org.apache.mxnet

import org.junit.jupiter.api.Assertions.{assertSame, assertThrows, assertTrue}
import org.junit.jupiter.api.Test
import scala.collection.mutable

class ExecutorTest extends Checks:
  private val cpu = Context.cpu()
  private def product = Symbol.api.elemwise_mul(
    Some(Symbol.Variable("a")), Some(Symbol.Variable("b")), name = "product"
  )
  private def dense =
    Symbol.api.FullyConnected(Some(Symbol.Variable("x")), num_hidden = 2, name = "f")

  @Test def bindingToArrays(): Unit =
    val gradient = vector(100, 100)
    val executor = product.bind(cpu, Seq(vector(1, 2), vector(3, 4)), Map("b" -> gradient), "add")
    executor.forward(isTrain = true)
    holds(executor.outputDict("product_output"), 3, 8)
    executor.backward(vector(1, 10))
    holds(gradient, 101, 120)
    same(executor.gradDict.keySet, Set("b"))

  @Test def badBindings(): Unit =
    refuses("args lacks b")(product.bind(cpu, Map("a" -> vector(1))))
    refuses("expected 2: a, b")(product.bind(cpu, Seq(vector(1))))
    refuses("gradReq is 'yes'")(product.bind(cpu, Seq(vector(1), vector(1)), gradReq = "yes"))
    fails[MXNetError]("product")(product.bind(cpu, Seq(vector(1), vector(1, 2))))

  @Test def bindingToNewArrays(): Unit =
    val executor = dense.simpleBind(
      cpu, Map("f_weight" -> "write"), Map("x" -> Shape(1, 2)), Map("x" -> DType.Float64)
    )
    executor.copyParamsFrom(Map("f_weight" -> counting(2, 2)))
    executor.forward(true, "x" -> counting(1, 2))
    executor.backward()
    same(executor.outputs(0).dtype, DType.Float64)
    holds(executor.outputs(0), 1, 3)
    holds(executor.gradDict("f_weight"), 0, 1, 0, 1)
    same(executor.gradArrays.map(_ == null).toSeq, Seq(true, false, true))
    executor.close()
    assertTrue(executor.argArrays.forall(_.isDisposed))
    fails[IllegalStateException]("closed")(executor.forward())

  @Test def aRefusedCopyChangesNothing(): Unit =
    val executor = product.simpleBind(cpu, "null", IndexedSeq(DataDesc("a", Shape(1))))
    refuses("b has the shape (2)")(executor.forward(false, "a" -> vector(1), "b" -> vector(1, 2)))
    refuses("no argument c")(executor.copyParamsFrom(Map("a" -> vector(1), "c" -> vector(1))))
    holds(executor.argDict("a"), 0)
    executor.copyParamsFrom(Map("a" -> vector(1), "c" -> vector(1)), allowExtraParams = true)
    holds(executor.argDict("a"), 1)

  @Test def reshapingSharesTheWeights(): Unit =
    val large = dense.simpleBind(cpu, shapeDict = Map("x" -> Shape(4, 2)))
    val small = large.reshape(kwargs = Map("x" -> Shape(1, 2)))
    fails[MXNetError]("allow_up_sizing")(large.reshape(kwargs = Map("x" -> Shape(9, 2))))
    large.argDict("f_bias").set(5)
    large.close()
    small.forward()
    holds(small.outputs(0), 5, 5)

  @Test def aGraphWithoutInputs(): Unit =
    val symbol = Symbol.arange(1, Some(3)) + Symbol.ones(Shape(2)) * 10 + Symbol.zeros(Shape(2))
    val executor = symbol.bind(cpu, Nil)
    executor.forward()
    holds(executor.outputs(0), 11, 12)

  @Test def contextGroups(): Unit =
    val symbol = AttrScope(Map("ctx_group" -> "far")).withScope(product)
    val groups = Map("far" -> Context.cpu(1))
    val executor = symbol.simpleBind(cpu, shapeDict = Map("a" -> Shape(1)), group2ctx = groups)
    same(executor.outputs(0).context, Context.cpu(1))

  @Test def anOutputWhoseShapeDependsOnTheData(): Unit =
    val symbol = Symbol.contrib.boolean_mask(Some(Symbol.Variable("x")), Some(Symbol.Variable("m")))
    val executor = symbol.bind(cpu, Seq(vector(4, 5, 6), vector(1, 0, 1)))
    executor.forward()
    holds(executor.outputs(0), 4, 6)
    executor.forward(false, "m" -> vector(0, 1, 0))
    holds(executor.outputs(0), 5)

  @Test def aMonitorSeesValuesAndMayThrow(): Unit =
    val executor = product.bind(cpu, Seq(vector(2), vector(3)))
    val failure = StackOverflowError("from the monitor")
    executor.setMonitorCallback((_, _) => throw failure)
    assertSame(failure, assertThrows(classOf[StackOverflowError], () => executor.forward()))
    val seen = mutable.Map.empty[String, Float]
    executor.setMonitorCallback((name, array) => seen(name) = array.toScalar)
    executor.forward()
    same(seen("product_output"), 6f)
