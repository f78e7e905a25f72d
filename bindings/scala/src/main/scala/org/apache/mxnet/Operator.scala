package org.apache.mxnet

import java.lang.foreign.MemorySegment
import java.util.concurrent.ConcurrentHashMap
import scala.jdk.CollectionConverters.*

/** An operator of the registry, under one of its names. Every generated function ends here. */
private[mxnet] final class Operator private (name: String):
  private val creator: MemorySegment = Native.get("NNGetOpHandle", name).pointer

  private val (inputNames, parameterNames, isVariadic, countName) =
    val count = Out()
    val names, types = Copied(_.strings(count.int))
    val counter = Copied(_.string)
    Native.call(
      "MXSymbolGetAtomicSymbolInfo", creator, Out(), Out(),
      count, names, types, Out(), counter, null
    )
    val arguments = names.value.zip(types.value)
    val (inputs, parameters) = arguments.partition(_._2.startsWith("NDArray"))
    (inputs.map(_._1), parameters.map(_._1), inputs.exists(_._2.endsWith("[]")), counter.value)

  /** Inputs that are null are left out. Without `outputs`, it makes new arrays. */
  def invoke(
      inputs: Seq[NDArray],
      parameters: Iterable[(String, Any)],
      outputs: Seq[NDArray]
  ): NDArrayFuncReturn =
    val present = if isVariadic then inputs else inputs.filter(_ != null)
    var texts = Operator.texts(parameters)
    if inputNames.isEmpty && parameterNames.contains("ctx") && !texts.exists(_._1 == "ctx") then
      texts :+= "ctx" -> outputs.headOption.fold(Context.defaultCtx)(_.context).toString
    val count = Out(outputs.size)
    val list = Copied(_.pointers(count.int), if outputs.isEmpty then null else outputs)
    Native.call(
      "MXImperativeInvoke", creator, present.size, present, count, list,
      texts.size, texts.map(_._1), texts.map(_._2)
    )
    NDArrayFuncReturn(if outputs.isEmpty then NDArray.adoptAll(list.value) else outputs.toVector)

  /** `inputs` go by position and `named` by name. Each that is null or missing gets a variable. */
  def compose(
      inputs: Seq[Symbol],
      named: Seq[(String, Symbol)],
      parameters: Iterable[(String, Any)],
      nodeName: String,
      attr: Map[String, String]
  ): Symbol =
    val (keys, symbols) = arrange(inputs, named)
    var texts = Operator.texts(parameters)
    if countName.nonEmpty && !texts.exists(_._1 == countName) then
      texts :+= countName -> symbols.size.toString
    val created = Native.get(
      "MXSymbolCreateAtomicSymbol", creator, texts.size, texts.map(_._1), texts.map(_._2)
    )
    Symbol.build(created, AttrScope.current.get(Option(attr))): symbol =>
      val chosen = NameManager.current.get(Option(nodeName), nameHint)
      Native.call("MXSymbolCompose", symbol, chosen, symbols.size, keys, symbols)

  // A lone input goes by position, since a few have another name in symbols than on arrays.
  private def arrange(inputs: Seq[Symbol], named: Seq[(String, Symbol)]) =
    if named.isEmpty && isVariadic then (null, inputs)
    else if named.isEmpty && inputNames.size <= 1 then (null, inputs.filter(_ != null))
    else
      require(
        inputs.isEmpty || !isVariadic,
        s"$name takes its inputs either all by position or all by name"
      )
      requireAtMost(inputs.size, inputNames, "inputs")
      distinct(inputNames.zip(inputs).filter(_._2 != null) ++ named).unzip

  // As in Python, an operator that is called through a module goes by its name there.
  private lazy val nameHint = name
    .replaceFirst("^_(contrib|image|linalg|random(?=_\\w+_like$))_", "")
    .toLowerCase(java.util.Locale.ROOT)

  /** Arrays are inputs, and other positional values are the parameters in their order. */
  def invokeUntyped(arguments: Seq[Any], keywords: Map[String, Any]): NDArrayFuncReturn =
    val (inputs, values) = arguments.map(Operator.plain).flatMap(spread).partitionMap:
      case array: NDArray => Left(array)
      case value          => Right(value)
    val (named, parameters) = (keywords - "out").toSeq.partitionMap: (key, value) =>
      Operator.plain(value) match
        case array: NDArray => Left(key -> array)
        case other          => Right(key -> other)
    val free = if isVariadic then Nil else inputNames.drop(inputs.size)
    for (key, _) <- named do require(free.contains(key), s"$name has no further input $key")
    val positional = parameterNames.filter(_ != countName)
    requireAtMost(values.size, positional, "parameters")
    val outputs = keywords.get("out").toSeq.flatMap(spread).map(Operator.plain).collect:
      case array: NDArray => array
      case other if other != null =>
        throw IllegalArgumentException(s"$name: out holds $other; expected arrays")
    val all = inputs ++ free.flatMap(named.toMap.get)
    invoke(all, distinct(positional.zip(values) ++ parameters), outputs)

  private def spread(value: Any): Seq[Any] = value match
    case result: NDArrayFuncReturn                                   => result.arr.toSeq
    case arrays: Array[NDArray]                                      => arrays.toSeq
    case items: Seq[?] if items.exists(_.isInstanceOf[NativeObject]) => items
    case _                                                           => Seq(value)

  private def requireAtMost(count: Int, names: Seq[String], kind: String): Unit = require(
    count <= names.size,
    s"$name got $count $kind; it has ${names.size}: ${names.mkString(", ")}"
  )

  private def distinct[A](pairs: Seq[(String, A)]): Seq[(String, A)] =
    val keys = pairs.map(_._1)
    for key <- keys.diff(keys.distinct) do
      throw IllegalArgumentException(s"$name: $key is given twice")
    pairs

private[mxnet] object Operator:
  private val known = ConcurrentHashMap[String, Operator]()

  def apply(name: String): Operator = known.computeIfAbsent(name, new Operator(_))

  /** The entries of the typed functions, which pass keys and values in turn: that compiles fast. */
  def onArrays(name: String, out: Option[NDArray], inputs: Array[NDArray], pairs: Any*) =
    Operator(name).invoke(inputs.toSeq, paired(pairs), out.toSeq)

  def onSymbols(
      name: String,
      nodeName: String,
      attr: Map[String, String],
      inputs: Array[Symbol],
      pairs: Any*
  ): Symbol = Operator(name).compose(inputs.toSeq, Nil, paired(pairs), nodeName, attr)

  def arrays(inputs: NDArray*): Array[NDArray] = inputs.toArray
  def symbols(inputs: Option[Symbol]*): Array[Symbol] = inputs.map(_.orNull).toArray

  /** A typed function's count of inputs, where 0 leaves the counting to us. */
  def counted(count: Int): Option[Int] = Option.when(count != 0)(count)

  private def paired(items: Seq[Any]): Seq[(String, Any)] =
    items.grouped(2).map(pair => pair.head.toString -> pair(1)).toSeq

  /** Parameters as the library reads them. `None` and `null` leave one at its default. */
  def texts(parameters: Iterable[(String, Any)]): Vector[(String, String)] =
    parameters.iterator.collect {
      case (key, value) if plain(value) != null => key -> text(value)
    }.toVector

  def plain(value: Any): Any = value match
    case option: Option[?]                               => plain(option.getOrElse(null))
    case result: NDArrayFuncReturn if result.length == 1 => result.head
    case _                                               => value

  private def text(value: Any): String = plain(value) match
    case null                           => "None"
    case flag: Boolean                  => if flag then "True" else "False"
    case shape: Shape                   => text(shape.toVector)
    case items: Array[?]                => text(items.toSeq)
    case items: java.util.Collection[?] => text(items.asScala)
    case items: Tuple                   => text(items.productIterator.toSeq)
    // A tuple as Python writes it, since Python evaluates some attributes of a saved symbol.
    case items: Iterable[?] =>
      items.iterator.map(text).mkString("(", ", ", if items.size == 1 then ",)" else ")")
    case other => other.toString

/** An optional real parameter. An `Option[Float]` would not pass for an `Option[Double]`. */
type Real = Double | Float | Int | Long

/** What an operator gives. It stands in for its first array wherever one is expected. */
final class NDArrayFuncReturn private[mxnet] (outputs: IndexedSeq[NDArray]):
  def apply(index: Int): NDArray = outputs(index)
  def head: NDArray = outputs.head
  def length: Int = outputs.length
  def arr: Array[NDArray] = outputs.toArray

  /** The only output. */
  def get: NDArray =
    require(length == 1, s"the operator has $length outputs; choose one by its index")
    head

  override def toString: String = outputs.mkString("\n")

object NDArrayFuncReturn:
  import scala.language.implicitConversions
  implicit def getFirstResult(result: NDArrayFuncReturn): NDArray = result.head

/** An operator on arrays, without types: `NDArray.sum(Map("axis" -> 1))(x)`. */
final class NDArrayFunction private[mxnet] (name: String):
  def apply(args: Any*): NDArrayFuncReturn = Operator(name).invokeUntyped(args, Map.empty)

  /** `kwargs` holds parameters, inputs by name, and the arrays to write into as "out". */
  def apply(kwargs: Map[String, Any])(args: Any*): NDArrayFuncReturn =
    Operator(name).invokeUntyped(args, Option(kwargs).getOrElse(Map.empty))

/** An operator on symbols, without types: `Symbol.sum("total")(x)(Map("axis" -> 1))`. */
final class SymbolFunction private[mxnet] (operator: String):
  /** `kwargs` holds parameters, and inputs by name. */
  def apply(name: String = null, attr: Map[String, String] = null)(args: Symbol*)(
      kwargs: Map[String, Any] = null
  ): Symbol =
    val (named, parameters) = Option(kwargs).toSeq.flatten.partitionMap: (key, value) =>
      Operator.plain(value) match
        case symbol: Symbol => Left(key -> symbol)
        case other          => Right(key -> other)
    Operator(operator).compose(args, named, parameters, name, attr)
