package org.apache.mxnet
package infer

/** A symbol's file with its parameters. Any number of threads may call it, with any shapes. */
final class TrainedModel private (handle: Handle) extends NativeObject(handle):
  /** The variables that are neither stored nor only the labels of loss layers. */
  val inputNames: IndexedSeq[String] = Native.getStrings("MxweaveModelListInputs", this)
  val outputNames: IndexedSeq[String] = Native.getStrings("MxweaveModelListOutputs", this)

  /** New arrays on the model's device. A failure of the work is thrown when they are read. */
  def predict(inputs: Named[NDArray]): IndexedSeq[NDArray] =
    val (names, arrays) = Named.entries[NDArray](inputs).unzip
    NDArray.adoptAll(Native.getPointers("MxweaveModelPredict", this, names.size, names, arrays))

object TrainedModel:
  def load(symbolFile: String, paramsFile: String, ctx: Context = Context.cpu()): TrainedModel =
    val (kind, number) = (ctx.deviceTypeid, ctx.deviceId)
    val loaded = Native.get("MxweaveModelLoad", symbolFile, paramsFile, kind, number, 0, null)
    new TrainedModel(Handle(loaded.pointer, "MxweaveModelFree"))
