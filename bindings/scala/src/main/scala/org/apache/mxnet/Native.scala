package org.apache.mxnet

import java.lang.foreign.{Arena, FunctionDescriptor, Linker, MemoryLayout, MemorySegment}
import java.lang.foreign.SymbolLookup
import java.lang.foreign.ValueLayout.{ADDRESS, JAVA_BOOLEAN, JAVA_INT, JAVA_LONG}
import java.lang.invoke.MethodHandle
import java.util.concurrent.ConcurrentHashMap

/** Calls the C API. An argument's class decides its C type:
  *
  *   - `Int` is `int` or `uint32_t`, `Long` is `int64_t` or `size_t`, and `Boolean` is `bool`.
  *   - A `String`, a `MemorySegment`, a [[NativeObject]] and `null` are pointers.
  *   - An `Array` of `Int`, `Long` or `Byte`, and a `Seq` of pointers, are lists that C only reads.
  *   - An [[Out]] points to a value that C writes.
  */
private[mxnet] object Native:
  private val functions = ConcurrentHashMap[String, MethodHandle]()

  // Lazy values, so that a missing library is an MXNetError each time, not a broken class.
  private lazy val library: SymbolLookup =
    val file = sys.env.get("MXNET_LIBRARY_PATH").filter(_.nonEmpty).getOrElse("libmxnet.so")
    val loaded =
      try SymbolLookup.libraryLookup(file, Arena.global())
      catch
        case cause: IllegalArgumentException =>
          throw MXNetError(s"cannot load $file; set MXNET_LIBRARY_PATH to libmxnet.so", cause)
    finishWorkAtExit()
    loaded

  // The JVM exits on a thread that the library has never seen, and so does not watch.
  private def finishWorkAtExit(): Unit =
    try Runtime.getRuntime.addShutdownHook(Thread(() => call("MXNotifyShutdown")))
    catch case _: IllegalStateException => () // The first call came from another such hook.

  private lazy val lastError = link("MXGetLastError", FunctionDescriptor.of(ADDRESS))

  /** Throws an [[MXNetError]] if the function fails. */
  def call(name: String, arguments: Any*): Unit =
    val readError = lastError
    val frame = Frame()
    try
      val values = arguments.iterator.map(frame.lower).toArray
      val function = functions.computeIfAbsent(name, _ => linkFor(name, values))
      val status: Int = function.invokeExact(values)
      if status != 0 then
        val message: MemorySegment = readError.invokeExact()
        throw MXNetError(Lent(message).string)
      frame.readResults()
    finally frame.close()

  /** Calls a function whose last parameter is its only result. */
  def get(name: String, arguments: Any*): Out =
    val result = Out()
    call(name, (arguments :+ result)*)
    result

  /** Calls a function whose last parameter gives a list or a string. See [[Copied]]. */
  def read[A](name: String, arguments: Any*)(copy: Lent => A): A =
    val result = Copied(copy)
    call(name, (arguments :+ result)*)
    result.value

  /** Calls a function whose last two parameters give a count and a list of strings. */
  def getStrings(name: String, arguments: Any*): IndexedSeq[String] =
    val count = Out()
    read(name, (arguments :+ count)*)(_.strings(count.int))

  /** The same for a list of handles. */
  def getPointers(name: String, arguments: Any*): IndexedSeq[MemorySegment] =
    val count = Out()
    read(name, (arguments :+ count)*)(_.pointers(count.int))

  /** For a flag that C takes as an `int`. */
  def flag(value: Boolean): Int = if value then 1 else 0

  private def link(name: String, descriptor: FunctionDescriptor): MethodHandle =
    val address = library.find(name).orElseThrow(() => MXNetError(s"libmxnet.so lacks $name"))
    Linker.nativeLinker().downcallHandle(address, descriptor)

  private def linkFor(name: String, values: Array[AnyRef]): MethodHandle =
    val layouts = values.toSeq.map[MemoryLayout]:
      case _: Integer           => JAVA_INT
      case _: java.lang.Long    => JAVA_LONG
      case _: java.lang.Boolean => JAVA_BOOLEAN
      case _                    => ADDRESS
    link(name, FunctionDescriptor.of(JAVA_INT, layouts*))
      .asSpreader(classOf[Array[AnyRef]], values.length)

  /** The memory of one call's arguments, and the handles that must outlive it. */
  private final class Frame:
    private val arena = Arena.ofConfined()
    private var borrowed = List.empty[Handle]
    private var results = List.empty[(Out, MemorySegment)]

    def lower(argument: Any): AnyRef = argument match
      case _: Int | _: Long | _: Boolean => argument.asInstanceOf[AnyRef]
      case _                             => pointerTo(argument)

    private def pointerTo(argument: Any): MemorySegment = argument match
      case null                   => MemorySegment.NULL
      case pointer: MemorySegment => pointer
      case text: String =>
        require(text.indexOf(0) < 0, s"'${text.replace("\u0000", "\\0")}' holds a null character")
        arena.allocateFrom(text)
      case resource: NativeObject =>
        val handle = resource.borrow()
        borrowed ::= handle
        handle.pointer
      case result: Out =>
        val cell = arena.allocate(JAVA_LONG)
        result.initial match
          case count: Int => cell.set(JAVA_INT, 0, count)
          case other      => cell.set(ADDRESS, 0, pointerTo(other))
        results ::= (result, cell)
        cell
      case values: Array[Int]  => copyOf(MemorySegment.ofArray(values))
      case values: Array[Long] => copyOf(MemorySegment.ofArray(values))
      case values: Array[Byte] => copyOf(MemorySegment.ofArray(values))
      case items: collection.Seq[?] =>
        val list = arena.allocate(ADDRESS, items.size.toLong)
        for (item, index) <- items.iterator.zipWithIndex do
          list.setAtIndex(ADDRESS, index.toLong, pointerTo(item))
        list
      case other => throw IllegalArgumentException(s"C has no type for ${other.getClass.getName}")

    private def copyOf(values: MemorySegment) = arena.allocate(values.byteSize, 8).copyFrom(values)

    // The lists go last, and in order, since each may need the results before it.
    def readResults(): Unit =
      for (result, cell) <- results do result.cell.copyFrom(cell)
      for case (list: Copied[?], _) <- results.reverse do list.take()

    def close(): Unit =
      arena.close()
      borrowed.foreach(_.giveBack())
