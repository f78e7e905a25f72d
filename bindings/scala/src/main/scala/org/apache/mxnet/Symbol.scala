package org.apache.mxnet

import scala.annotation.varargs

/** One or more outputs of a graph of operators, which runs once it is bound to arrays. A symbol
  * never changes, and stays whole when those that it was made from are closed.
  */
final class Symbol private (handle: Handle) extends Operand[Symbol](handle):
  /** The name of the symbol's node, or null for a group. */
  def name: String =
    val text = Copied(_.string)
    Native.call("MXSymbolGetName", this, text, Out())
    text.value

  def attr(key: String): Option[String] =
    val text = Copied(_.string)
    Native.call("MXSymbolGetAttr", this, key, text, Out())
    Option(text.value)

  /** The attributes of the symbol's node. */
  def listAttr(): Map[String, String] = pairs("MXSymbolListAttrShallow").toMap

  /** The attributes of every node that has any, by the node's name. */
  def attrMap: Map[String, Map[String, String]] =
    pairs("MXSymbolListAttr")
      .groupMap((key, _) => key.take(key.lastIndexOf('$'))): (key, value) =>
        key.drop(key.lastIndexOf('$') + 1) -> value
      .map((node, attributes) => node -> attributes.toMap)

  private def pairs(function: String): Seq[(String, String)] =
    val count = Out()
    val texts = Native.read(function, this, count)(_.strings(2 * count.int))
    texts.grouped(2).map(pair => pair(0) -> pair(1)).toSeq

  def listArguments(): IndexedSeq[String] = Native.getStrings("MXSymbolListArguments", this)
  def listOutputs(): IndexedSeq[String] = Native.getStrings("MXSymbolListOutputs", this)

  /** The variables that operators update, such as BatchNorm's running mean. */
  def listAuxiliaryStates(): IndexedSeq[String] =
    Native.getStrings("MXSymbolListAuxiliaryStates", this)

  /** One of the outputs. */
  def get(index: Int): Symbol =
    val count = Native.get("MXSymbolGetNumOutputs", this).int
    require(0 <= index && index < count, s"there is no output $index; the symbol has $count")
    Symbol.adopt(Native.get("MXSymbolGetOutput", this, index))

  /** The output with a name from `listOutputs`. */
  def get(name: String): Symbol =
    val names = listOutputs()
    val count = names.count(_ == name)
    require(count == 1, s"$count outputs are named '$name', among ${names.mkString(", ")}")
    get(names.indexOf(name))

  /** A group of every variable and every operator's output in the graph. */
  def getInternals(): Symbol = Symbol.adopt(Native.get("MXSymbolGetInternals", this))

  override def clone(): Symbol = Symbol.adopt(Native.get("MXSymbolCopy", this))

  /** A copy in which the named variables give way to other symbols. `name` may rename it. */
  def apply(name: String, symbols: Named[Symbol]): Symbol =
    val (keys, inputs) = Named.entries[Symbol](symbols).unzip
    Symbol.build(Native.get("MXSymbolCopy", this), Map.empty):
      Native.call("MXSymbolCompose", _, name, inputs.size, keys, inputs)

  /** The shapes of the arguments, outputs and auxiliary states, from those of some variables. All
    * three are null if any shape stays unknown.
    */
  def inferShape(known: Named[Shape]): Inferred[Shape] =
    val (keys, shapes) = Named.entries[Shape](known).filter(_._2 != null).unzip
    val (sizes, starts) = Shape.flatten(shapes)
    infer("MXSymbolInferShapeEx", keys.size, keys, starts, sizes): () =>
      val count = Out()
      val ranks = Copied(_.ints(count.int))
      val found = Copied: list =>
        list.pointers(count.int).lazyZip(ranks.value).map((at, n) => Shape(Lent(at).ints(n.max(0))))
      (Seq(count, ranks), found)

  /** From the shapes of the first arguments, of which any may be null. */
  def inferShape(first: Shape*): Inferred[Shape] = inferShape(leading(first))

  def inferShape(descs: IndexedSeq[DataDesc]): Inferred[Shape] = inferShape(DataDesc.shapes(descs))

  /** As `inferShape`, for dtypes. */
  def inferType(known: Named[DType]): Inferred[DType] =
    val (keys, dtypes) = Named.entries[DType](known).filter(_._2 != null).unzip
    infer("MXSymbolInferType", keys.size, keys, dtypes.map(_.id).toArray): () =>
      val count = Out()
      (Seq(count), Copied(_.ints(count.int).toIndexedSeq.map(DType(_))))

  def inferType(first: DType*): Inferred[DType] = inferType(leading(first))

  // Each of the three results is a list, after its sizes.
  private def infer[A](function: String, known: Any*)(
      newResult: () => (Seq[Out], Copied[IndexedSeq[A]])
  ): Inferred[A] =
    val results = Seq.fill(3)(newResult())
    val isComplete = Native.get(function, (this +: known ++: results.flatMap(_ :+ _))*).int != 0
    val lists = results.map((_, list) => if isComplete then list.value else null)
    (lists(0), lists(1), lists(2))

  private def leading[A](values: Seq[A]): Map[String, A] =
    val names = listArguments()
    require(values.size <= names.size, s"got ${values.size} values for ${names.size} arguments")
    names.zip(values).toMap

  /** An executor on the given arrays, which stay the caller's. Only arguments with an array in
    * `argsGrad` get a gradient. A request is "write", "add" or "null". `group2ctx` gives the device
    * of each value of the attribute `ctx_group`. A map may have names that the symbol lacks.
    */
  def bind(
      ctx: Context,
      args: PerName[NDArray],
      argsGrad: PerName[NDArray] = null,
      gradReq: String | PerName[String] = "write",
      auxStates: PerName[NDArray] = null,
      group2ctx: Named[Context] = null,
      sharedExec: Executor = null
  ): Executor =
    Binding(this, ctx, group2ctx).toArrays(args, argsGrad, gradReq, auxStates, sharedExec)

  def bind(ctx: Context, args: PerName[NDArray]): Executor = bind(ctx, args, null, "null")

  /** An executor that owns new arrays of zeros, whose shapes follow from those given. */
  def simpleBind(
      ctx: Context,
      gradReq: String | PerName[String] = "write",
      shapeDict: Named[Shape],
      typeDict: Named[DType] = null,
      group2ctx: Named[Context] = null
  ): Executor = Binding(this, ctx, group2ctx).toNewArrays(gradReq, shapeDict, typeDict)

  def simpleBind(ctx: Context, gradReq: String, descs: IndexedSeq[DataDesc]): Executor =
    simpleBind(ctx, gradReq, DataDesc.shapes(descs), descs.map(d => d.name -> d.dtype).toMap, null)

  def simpleBind(ctx: Context, gradReq: String, shapeDict: java.util.Map[String, Shape]): Executor =
    simpleBind(ctx, gradReq, shapeDict, null, null)

  def toJson: String = Native.read("MXSymbolSaveToJSON", this)(_.string)

  /** Writes `toJson` to a file. If that fails, the old file stays whole. */
  def save(fname: String): Unit = Native.call("MXSymbolSaveToFile", this, fname)

  /** A listing of the graph's nodes. */
  def debugStr: String = Native.read("MXSymbolPrint", this)(_.string)

  override def toString: String =
    if isDisposed then "<Symbol, closed>"
    else s"<Symbol ${Option(name).getOrElse(listOutputs().mkString("group [", ", ", "]"))}>"

  private[mxnet] def combine(operation: Binary, other: Symbol): Symbol =
    require(other != null, "the other operand is null")
    Symbol.create(operation.sameShapes, Seq(this, other))

  private[mxnet] def withScalar(operator: String, scalar: Double): Symbol =
    Symbol.create(operator, Seq(this), Map("scalar" -> scalar))

/** For the arguments, the outputs and the auxiliary states. */
type Inferred[A] = (IndexedSeq[A], IndexedSeq[A], IndexedSeq[A])

/** Makes symbols, and has the operators: typed in `api`, `random`, `contrib`, `image` and `linalg`,
  * and untyped as members of its own.
  */
object Symbol extends SymbolBase:
  /** A node of any operator, by name. An input that is null or missing gets a new variable. */
  def create(
      operator: String,
      inputs: Seq[Symbol],
      parameters: Map[String, Any] = Map.empty,
      name: String = null,
      attr: Map[String, String] = null
  ): Symbol = Operator(operator).compose(inputs, Nil, parameters, name, attr)

  /** A named input. `shape` and `dType` are hints for inference; the multipliers guide training. */
  def Variable(
      name: String,
      attr: Map[String, String] = null,
      shape: Shape = null,
      lrMult: Option[Float] = None,
      wdMult: Option[Float] = None,
      dType: DType = null
  ): Symbol =
    val hints = Seq[(String, Any)](
      "__shape__" -> shape,
      "__lr_mult__" -> lrMult,
      "__wd_mult__" -> wdMult,
      "__dtype__" -> Option(dType).map(_.id)
    )
    build(Native.get("MXSymbolCreateVariable", name), AttrScope.current.get(Option(attr))):
      setAttributes(_, Operator.texts(hints))

  def Variable(name: String): Symbol = Variable(name, null)

  /** One symbol with the outputs of all those given. */
  @varargs def Group(symbols: Symbol*): Symbol =
    adopt(Native.get("MXSymbolCreateGroup", symbols.size, symbols))

  def load(fname: String): Symbol = adopt(Native.get("MXSymbolCreateFromFile", fname))
  def loadJson(json: String): Symbol = adopt(Native.get("MXSymbolCreateFromJSON", json))

  def zeros(shape: Shape, dType: DType = DType.Float32, ctx: Context = null): Symbol =
    create("_zeros", Nil, Map("shape" -> shape, "dtype" -> dType, "ctx" -> ctx))

  def ones(shape: Shape, dType: DType = DType.Float32, ctx: Context = null): Symbol =
    create("_ones", Nil, Map("shape" -> shape, "dtype" -> dType, "ctx" -> ctx))

  /** From `start` until `stop`, or without a `stop` from 0 until `start`. */
  def arange(
      start: Double,
      stop: Option[Real] = None,
      step: Double = 1,
      repeat: Int = 1,
      name: String = null,
      dType: DType = DType.Float32
  ): Symbol = create("_arange", Nil, range(start, stop, step, repeat, dType), name)

  def pow(left: Symbol, right: Symbol): Symbol = power(left, right)
  def pow(left: Symbol, right: Double): Symbol = power(left, right)
  def pow(left: Double, right: Symbol): Symbol = power(left, right)

  private def adopt(created: Out): Symbol = new Symbol(Handle(created.pointer, "MXSymbolFree"))

  /** The only time that a symbol changes: before anyone else has it. */
  private[mxnet] def build(created: Out, attributes: Map[String, String])(
      finish: Symbol => Unit
  ): Symbol = ResourceScope.using():
    val symbol = adopt(created)
    setAttributes(symbol, attributes)
    finish(symbol)
    symbol

  private def setAttributes(symbol: Symbol, attributes: Iterable[(String, String)]): Unit =
    for (key, value) <- attributes do Native.call("MXSymbolSetAttr", symbol, key, value)
