package org.apache.mxnet

import scala.collection.mutable

/** A rule for changing weights along their gradients. A subclass defines `createState` and
  * `update`. It holds no native memory: its [[Updater]] keeps the states.
  */
abstract class Optimizer:
  private var argNames = Map.empty[Int, String]
  private var attributes = Map.empty[String, Map[String, String]]
  private var lrMult = Map.empty[Either[Int, String], Float]
  private var wdMult = Map.empty[Either[Int, String], Float]
  private var chosenRescale = Option.empty[Float]
  private var moduleRescale = 1f
  private var mostUpdates = 0

  /** How often each weight has been updated. */
  protected[mxnet] val indexUpdateCount: mutable.Map[Int, Int] = mutable.Map.empty

  /** What `update` keeps for one weight: null, an array, or a tuple or collection of arrays. */
  def createState(index: Int, weight: NDArray): AnyRef

  /** Changes `weight` and `state` in place. An updater frees the other arrays that it makes. */
  def update(index: Int, weight: NDArray, grad: NDArray, state: AnyRef): Unit

  /** Sets the factor of every gradient. Without one, a module divides by its batch size. */
  def setRescaleGrad(rescaleGrad: Float): Unit = chosenRescale = Some(rescaleGrad)

  /** Names the weights. Of those, only ones that end in `_weight` or `_gamma` decay by default. */
  def setIdx2Name(paramIdx2Name: Map[Int, String]): Unit = argNames = paramIdx2Name

  /** Takes the multipliers of named weights from their `__lr_mult__` and `__wd_mult__`. */
  def setSymbol(symbol: Symbol): Unit = attributes = symbol.attrMap

  /** Sets multipliers of the rate, by index or name, in place of the symbol's. */
  def setLrMult(argsLrMult: Map[Either[Int, String], Float]): Unit = lrMult = argsLrMult

  /** Sets multipliers of the weight decay, by index or name, in place of the symbol's. */
  def setWdMult(argsWdMult: Map[Either[Int, String], Float]): Unit = wdMult = argsWdMult

  protected final def rescaleGrad: Float = chosenRescale.getOrElse(moduleRescale)

  /** The most updates that any weight has had. */
  protected final def numUpdate: Int = mostUpdates

  protected final def updateCount(index: Int): Unit =
    indexUpdateCount(index) = indexUpdateCount.getOrElse(index, 0) + 1
    mostUpdates = mostUpdates.max(indexUpdateCount(index))

  protected final def getLr(index: Int, lr: Float): Float =
    lr * multiplier(index, lrMult, "__lr_mult__").getOrElse(1f)

  protected final def getWd(index: Int, wd: Float): Float =
    val decays = argNames.get(index).forall(n => n.endsWith("_weight") || n.endsWith("_gamma"))
    wd * multiplier(index, wdMult, "__wd_mult__").getOrElse(if decays then 1f else 0f)

  private def multiplier(index: Int, chosen: Map[Either[Int, String], Float], key: String) =
    def named(name: String) =
      chosen.get(Right(name)).orElse(attributes.get(name).flatMap(_.get(key)).map(_.toFloat))
    chosen.get(Left(index)).orElse(argNames.get(index).flatMap(named))

  private[mxnet] def serve(symbol: Symbol, paramNames: Seq[String], batchSize: Int): Unit =
    setSymbol(symbol)
    setIdx2Name(paramNames.indices.zip(paramNames).toMap)
    moduleRescale = 1f / batchSize

  private[mxnet] def restoreCounts(counts: Map[Int, Int]): Unit =
    indexUpdateCount.clear()
    indexUpdateCount ++= counts
    mostUpdates = counts.values.maxOption.getOrElse(0)

object Optimizer:
  def getUpdater(optimizer: Optimizer): Updater = Updater(optimizer)
