package org.apache.mxnet

import org.apache.mxnet.javaapi.Operators
import org.junit.jupiter.api.Assertions.{assertSame, assertTrue}
import org.junit.jupiter.api.Test
import scala.jdk.CollectionConverters.*

class OperatorTest extends Checks:
  @Test def everyPublicOperatorHasItsFunctions(): Unit =
    val names = Native.getStrings("MXListAllOpNames").filterNot(_.startsWith("_")).toSet
    assertTrue(names.size > 250)
    for holder <- Seq(NDArray, NDArray.api, Symbol, Symbol.api, Operators.ND) do
      same(names -- holder.getClass.getMethods.map(_.getName), Set.empty)

  @Test def everyKindOfParameter(): Unit =
    val x = counting(2, 2)
    holds(NDArray.api.FullyConnected(x, x, null, num_hidden = 2, no_bias = Some(true)), 1, 3, 3, 13)
    holds(NDArray.api.clip(x, a_min = 0.5, a_max = Double.PositiveInfinity), 0.5, 1, 2, 3)
    holds(NDArray.api.Activation(x - 1, act_type = "relu"), 0, 0, 1, 2)
    holds(NDArray.api.slice(x, begin = Seq(None, Some(1)), end = Shape(2, 2)), 1, 3)
    same(NDArray.api.Cast(x, DType.Int8).dtype, DType.Int8)
    same(NDArray.api.Cast(x, "float16").dtype, DType.Float16)
    holds(NDArray.api.Concat(Array(x, x), dim = Some(1)), 0, 1, 0, 1, 2, 3, 2, 3)

  @Test def realsMayBeFloats(): Unit =
    val (slope, means) = (Option(0.1f), Seq(0.5f))
    val leaky = Symbol.api.LeakyReLU(Some(Symbol.Variable("x")), slope = slope)
    same(leaky.attr("slope"), Some("0.1"))
    holds(NDArray.api.clip(counting(3), 0.5f, 1.5f), 0.5, 1, 1.5)
    holds(NDArray.image.normalize(counting(1, 1, 2), Some(means), Some(Seq(0.5f))), -1, 1)
    holds(NDArray.arange(0f, slope, 0.06f), 0, 0.06f)

  @Test def modules(): Unit =
    holds(NDArray.linalg.gemm2(counting(1, 2), counting(2, 1), alpha = Some(3)), 3)
    holds(NDArray.image.normalize(counting(1, 1, 2), Some(Seq(1)), Some(Seq(2))), -0.5, 0)
    holds(NDArray.contrib.quadratic(vector(2), a = Some(1), c = Some(3)), 7)
    val drawn = NDArray.random.randint(4, 5, shape = Some(Shape(2)), ctx = Some(Context.cpu(1)))
    holds(drawn, 4, 4)
    same(drawn.context, Context.cpu(1))

  @Test def outputs(): Unit =
    val halves = NDArray.api.split(counting(4), num_outputs = 2, axis = Some(0))
    holds(halves(1), 2, 3)
    refuses("2 outputs")(halves.get)
    val out = NDArray.empty(2)
    assertSame(out, NDArray.api.negative(halves, out = Some(out)).get)
    holds(out, 0, -1)

  @Test def untypedCalls(): Unit =
    val x = counting(2, 2)
    holds(NDArray.sum(Map("axis" -> 1))(x), 1, 5)
    holds(NDArray.clip(NDArray.relu(x), 1, 2), 1, 1, 2, 2)
    holds(NDArray.elemwise_sub(Map("rhs" -> x, "lhs" -> x * 3))(), 0, 2, 4, 6)
    holds(NDArray.add_n(x, x, x), 0, 3, 6, 9)
    val outs = Seq(NDArray.empty(2, 1), NDArray.empty(2, 1))
    NDArray.split(Map("num_outputs" -> 2, "out" -> outs))(x)
    holds(outs(1), 1, 3)
    refuses("a_min is given twice")(NDArray.clip(Map("a_min" -> 0))(x, 1, 2))
    refuses("no further input other")(NDArray.relu(Map("other" -> x))(x))
    refuses("got 1 parameters")(NDArray.relu(x, 3))

  @Test def javaBuilders(): Unit =
    val halves = Operators.ND.split(counting(4), 2).axis(0).getAll.asScala
    holds(halves(1), 2, 3)
    holds(Operators.ND.add_n(halves.asJava).out(halves(0)).get, 2, 4)
    val node = Operators.SYM.split(Symbol.Variable("x"), 2).name("s").attr("__a__", "b")
    same(node.getAll.asScala.map(_.listOutputs().head), Seq("s_output0", "s_output1"))
    same(node.get.attrMap("s")("__a__"), "b")
    refuses("no name")(Operators.ND.relu(vector(1)).name("x").get)

  @Test def nativeErrorsKeepTheirMessages(): Unit =
    fails[MXNetError]("no_such_operator")(NDArray.invoke("no_such_operator", Nil))
    fails[MXNetError]("act_type is 'soft'")(NDArray.api.Activation(vector(1), "soft"))
    fails[MXNetError]("broadcast_add")(vector(1, 2) + vector(1, 2, 3))
    fails[MXNetError]("null")(NDArray.api.add_n(Array(vector(1), null)))

  @Test def aKernelsErrorArrivesWithItsResult(): Unit =
    val taken = NDArray.api.take(vector(1, 2), vector(5), mode = Some("raise"))
    fails[MXNetError]("take")(taken.toArray)
    holds(vector(1) + 1, 2)
