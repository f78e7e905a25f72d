package org.apache.mxnet

import java.lang.foreign.{Arena, FunctionDescriptor, Linker, MemoryLayout, MemorySegment}
import java.lang.invoke.{MethodHandles, MethodType}

/** A C function without a result, which the library calls inside one of our calls, on our thread.
  * There is one for each signature, and it lasts for good, so the library never holds a stale one.
  */
private[mxnet] final class Upcall(parameters: MemoryLayout*):
  private final class Relay(val receiver: Array[AnyRef] => Unit):
    var failure: Throwable = null

  private val relay = ThreadValue[Relay](null)

  val pointer: MemorySegment =
    val descriptor = FunctionDescriptor.ofVoid(parameters*)
    val list = classOf[Array[AnyRef]]
    val target = MethodHandles
      .lookup()
      .bind(this, "receive", MethodType.methodType(Void.TYPE, list))
      .asCollector(list, parameters.size)
      .asType(descriptor.toMethodType)
    Linker.nativeLinker().upcallStub(target, descriptor, Arena.global())

  /** Runs `call`, with `receiver` as this function's body. Then throws its first exception. */
  def during(receiver: Array[AnyRef] => Unit)(call: => Unit): Unit =
    val current = Relay(receiver)
    try relay.during(current)(call)
    catch case later: MXNetError if current.failure != null => current.failure.addSuppressed(later)
    if current.failure != null then throw current.failure

  // An exception that reached C would end the JVM.
  def receive(arguments: Array[AnyRef]): Unit =
    val current = relay.value
    try current.receiver(arguments)
    catch
      case failure: Throwable =>
        if current == null then failure.printStackTrace()
        else if current.failure == null then current.failure = failure
