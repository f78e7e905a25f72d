package org.apache.mxnet

import scala.language.implicitConversions

/** A device: "cpu", "gpu", "cpu_pinned" or "cpu_shared", and its number. */
final case class Context(deviceType: String, deviceId: Int = 0):
  require(deviceId >= 0, s"the device number is $deviceId; expected 0 or more")

  /** The C API's code for the type. */
  val deviceTypeid: Int = Context.Codes.getOrElse(
    deviceType,
    throw IllegalArgumentException(
      s"the device type is '$deviceType'; expected one of ${Context.Codes.keys.mkString(", ")}"
    )
  )

  /** Makes this the thread's default context while `body` runs. */
  def withScope[A](body: => A): A = Context.default.during(this)(body)

  override def toString: String = s"$deviceType($deviceId)"

object Context:
  private val Codes = Map("cpu" -> 1, "gpu" -> 2, "cpu_pinned" -> 3, "cpu_shared" -> 5)
  private val default = ThreadValue(cpu())

  def cpu(): Context = cpu(0)
  def cpu(deviceId: Int): Context = Context("cpu", deviceId)
  def gpu(): Context = gpu(0)
  def gpu(deviceId: Int): Context = Context("gpu", deviceId)

  def defaultCtx: Context = default.value
  def gpuCount: Int = Native.get("MXGetGPUCount").int

  implicit def ctx2Array(ctx: Context): Array[Context] = Array(ctx)

  private[mxnet] def orDefault(ctx: Context): Context = if ctx == null then defaultCtx else ctx

  private[mxnet] def fromCode(code: Int, deviceId: Int): Context =
    Context(Codes.find(_._2 == code).get._1, deviceId)
