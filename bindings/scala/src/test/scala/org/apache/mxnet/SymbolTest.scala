package org.apache.mxnet

import java.nio.file.Path
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.io.TempDir

class SymbolTest extends Checks:
  private def network = NameManager().withScope:
    val dense = Symbol.api.FullyConnected(Some(Symbol.Variable("data")), num_hidden = 3)
    Symbol.api.BatchNorm(Some(dense), name = "norm")

  @Test def aGraphIsTheOneThatPythonMakes(): Unit =
    val symbol = NameManager().withScope:
      AttrScope(Map("ctx_group" -> "a")).withScope:
        val x = Symbol.Variable("x", shape = Shape(4), lrMult = Some(0.5f), dType = DType.Float64)
        val dense = Symbol.api.FullyConnected(Some(x), num_hidden = 3, no_bias = Some(true))
        val joined = Symbol.api.concat(Array(dense + dense * 2, -dense, Symbol.power(2, dense)))
        Symbol.Group(Symbol.contrib.quadratic(Some(joined)), Symbol.api.tile(Some(x), Shape(2, 1)))
    val program = """import mxnet as mx
      |with mx.AttrScope(ctx_group="a"):
      |    x = mx.sym.var("x", shape=(4,), lr_mult=0.5, dtype="float64")
      |    dense = mx.sym.FullyConnected(x, num_hidden=3, no_bias=True)
      |    joined = mx.sym.concat(dense + dense * 2.0, -dense, 2.0 ** dense)
      |    print(mx.sym.Group([mx.sym.contrib.quadratic(joined), mx.sym.tile(x, (2, 1))]).tojson())
      |""".stripMargin
    same(symbol.toJson.trim, sys.process.Process(Seq("python3", "-c", program)).!!.trim)

  @Test def names(): Unit =
    val symbol = network
    same(
      symbol.listArguments(),
      Seq("data", "fullyconnected0_weight", "fullyconnected0_bias", "norm_gamma", "norm_beta")
    )
    same(symbol.listAuxiliaryStates(), Seq("norm_moving_mean", "norm_moving_var"))
    same(symbol.getInternals().get("fullyconnected0_output").name, "fullyconnected0")
    same(Symbol.Group(symbol, Symbol.Variable("v")).get(1).toString, "<Symbol v>")
    refuses("0 outputs are named 'other'")(symbol.get("other"))
    refuses("no output -1")(symbol.get(-1))

  @Test def innerAttributesWin(): Unit =
    val variable = AttrScope(Map("a" -> "1", "b" -> "1", "c" -> "1")).withScope:
      AttrScope(Map("b" -> "2", "c" -> "2")).withScope(Symbol.Variable("v$1", Map("c" -> "3")))
    same(variable.listAttr(), Map("a" -> "1", "b" -> "2", "c" -> "3"))
    same(variable.attrMap, Map("v$1" -> variable.listAttr()))
    same((variable.attr("b"), Symbol.Variable("w").attr("b")), (Some("2"), None))

  @Test def untypedCalls(): Unit =
    val (x, w) = (Symbol.Variable("x"), Symbol.Variable("w"))
    val byName = Symbol.FullyConnected(name = "f")()(Map("data" -> x, "num_hidden" -> 2))
    same(byName.listArguments(), Seq("x", "f_weight", "f_bias"))
    val mixed = Symbol.FullyConnected("f")(x)(Map("bias" -> w, "num_hidden" -> 2))
    same(mixed.listArguments(), Seq("x", "f_weight", "w"))
    same(Symbol.Concat()(x, w)().listArguments(), Seq("x", "w"))
    fails[MXNetError]("hidden")(Symbol.FullyConnected()(x)())
    refuses("data is given twice")(Symbol.relu()(x)(Map("data" -> w)))

  @Test def compositionLeavesTheOriginal(): Unit =
    val symbol = network
    val composed = symbol("renamed", Map("data" -> Symbol.Variable("other")))
    same((composed.name, composed.listArguments().head), ("renamed", "other"))
    same((symbol.name, symbol.listArguments().head), ("norm", "data"))

  @Test def inference(): Unit =
    val symbol = network
    val (arguments, outputs, states) = symbol.inferShape(Map("data" -> Shape(5, 4)))
    same(arguments, Seq(Shape(5, 4), Shape(3, 4), Shape(3), Shape(3), Shape(3)))
    same((outputs, states), (Seq(Shape(5, 3)), Seq(Shape(3), Shape(3))))
    same(symbol.inferShape(Shape(5, 4))._1, arguments)
    same(symbol.inferShape(Map.empty[String, Shape]), (null, null, null))
    same(symbol.inferType(DType.Float64)._2, Seq(DType.Float64))
    fails[MXNetError]("fullyconnected0")(symbol.inferShape(Shape(5, 4), Shape(3, 9)))

  @Test def files(@TempDir folder: Path): Unit =
    val file = folder.resolve("net.json").toString
    network.save(file)
    same(Symbol.load(file).toJson, network.toJson)
    same(Symbol.loadJson(network.toJson).listOutputs(), Seq("norm_output"))
    fails[MXNetError]("missing.json")(Symbol.load(folder.resolve("missing.json").toString))
