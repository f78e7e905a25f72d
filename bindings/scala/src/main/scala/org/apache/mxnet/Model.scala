package org.apache.mxnet

import java.util.Locale

/** Checkpoints: a graph in PREFIX-symbol.json, and its parameters in PREFIX-EPOCH.params. */
object Model:
  /** Saves the parameters for `epoch`, and the symbol unless it is null. */
  def saveCheckpoint(
      prefix: String,
      epoch: Int,
      symbol: Symbol,
      argParams: Map[String, NDArray],
      auxParams: Map[String, NDArray]
  ): Unit =
    // The larger save goes first: if it fails, earlier epochs still have their symbol.
    saveParams(epochPath(prefix, epoch), argParams, auxParams)
    if symbol != null then symbol.save(symbolPath(prefix))

  /** Reads a checkpoint's symbol, arguments and auxiliary states. */
  def loadCheckpoint(
      prefix: String,
      epoch: Int
  ): (Symbol, Map[String, NDArray], Map[String, NDArray]) = ResourceScope.using():
    val symbol = Symbol.load(symbolPath(prefix))
    val (argParams, auxParams) = loadParams(epochPath(prefix, epoch))
    (symbol, argParams, auxParams)

  private[mxnet] def symbolPath(prefix: String): String = s"$prefix-symbol.json"

  private[mxnet] def epochPath(prefix: String, epoch: Int, ending: String = "params"): String =
    require(epoch >= 0, s"an epoch's number must be 0 or more, got $epoch")
    "%s-%04d.%s".formatLocal(Locale.ROOT, prefix, epoch, ending)

  private[mxnet] def saveParams(
      path: String,
      argParams: Map[String, NDArray],
      auxParams: Map[String, NDArray]
  ): Unit = ResourceScope.using():
    val tagged =
      for (tag, params) <- Seq("arg" -> argParams, "aux" -> auxParams); (name, array) <- params
      yield s"$tag:$name" -> array.asInContext(Context.cpu())
    NDArray.save(path, collection.immutable.SortedMap.from(tagged))

  private[mxnet] def loadParams(path: String): (Map[String, NDArray], Map[String, NDArray]) =
    val (names, arrays) = NDArray.load(path)
    val isTagged = (name: String) => name.startsWith("arg:") || name.startsWith("aux:")
    if names.length != arrays.length || !names.forall(isTagged) then
      arrays.foreach(_.close())
      throw MXNetError(s"$path is not a checkpoint: each array's name must begin 'arg:' or 'aux:'")
    def under(tag: String) = names.zip(arrays).toMap.collect:
      case (name, array) if name.startsWith(tag) => name.stripPrefix(tag) -> array
    (under("arg:"), under("aux:"))
