package org.apache.mxnet

/** Records operations on arrays, and differentiates them. Each thread records by itself. */
object Autograd:
  def isRecording: Boolean = Native.get("MXAutogradIsRecording").boolean
  def isTraining: Boolean = Native.get("MXAutogradIsTraining").boolean

  /** Records `body`. In `trainMode`, operators such as Dropout behave as in training. */
  def record[A](trainMode: Boolean = true)(body: => A): A = switched(true, trainMode)(body)

  /** Keeps `body` out of a recording. */
  def pause[A](trainMode: Boolean = false)(body: => A): A = switched(false, trainMode)(body)

  private def switched[A](recording: Boolean, training: Boolean)(body: => A): A =
    // The switches are the system thread's, which a virtual thread leaves to others at any lock.
    if Thread.currentThread.isVirtual && (recording || training) then
      throw IllegalStateException("a virtual thread cannot record or train; use a platform thread")
    val wasRecording = Native.get("MXAutogradSetIsRecording", Native.flag(recording)).int
    val wasTraining = Native.get("MXAutogradSetIsTraining", Native.flag(training)).int
    try body
    finally
      Native.get("MXAutogradSetIsRecording", wasRecording)
      Native.get("MXAutogradSetIsTraining", wasTraining)

  /** Has `backward` put each variable's gradient into the array beside it. */
  def markVariables(
      variables: Seq[NDArray],
      gradients: Seq[NDArray],
      gradReq: String = "write"
  ): Unit =
    require(
      variables.size == gradients.size,
      s"got ${gradients.size} gradients for ${variables.size} variables"
    )
    val requests = Array.fill(variables.size)(GradReq.code(gradReq))
    Native.call("MXAutogradMarkVariables", variables.size, variables, requests, gradients)

  /** Without `headGrads`, the gradient of each head is ones. */
  def backward(
      heads: Seq[NDArray],
      headGrads: Seq[NDArray] = null,
      retainGraph: Boolean = false,
      trainMode: Boolean = true
  ): Unit =
    require(
      headGrads == null || headGrads.size == heads.size,
      s"got ${headGrads.size} gradients for ${heads.size} heads"
    )
    Native.call(
      "MXAutogradBackwardEx", heads.size, heads, headGrads, 0, null,
      Native.flag(retainGraph), 0, Native.flag(trainMode), null, null
    )

private[mxnet] object GradReq:
  def code(request: String): Int = request match
    case "null"  => 0
    case "write" => 1
    case "add"   => 3
    case _ => throw IllegalArgumentException(s"gradReq is '$request'; expected null, write or add")
