package org.apache.mxnet

/** The learning rate after a number of updates. An optimizer sets `baseLR` to its own rate. */
abstract class LRScheduler(var baseLR: Float = 0.01f):
  def apply(numUpdate: Int): Float

/** Multiplies the rate by `factor` after every `step` updates, down to `stopFactorLR`. */
class FactorScheduler(step: Int, factor: Float = 1f, stopFactorLR: Float = 1e-8f)
    extends LRScheduler:
  require(step >= 1, s"step must be at least 1, got $step")
  require(factor >= 0 && factor <= 1, s"factor must be from 0 to 1, got $factor")

  def apply(numUpdate: Int): Float =
    val drops = (numUpdate - 1) / step
    if drops <= 0 then baseLR else (baseLR * math.pow(factor, drops)).toFloat.max(stopFactorLR)
