package org.apache.mxnet

import java.nio.{ByteBuffer, ByteOrder}
import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.{Files, Path, StandardCopyOption}
import scala.collection.mutable

/** Reads or writes the records of a RecordIO file in order. `close` finishes a written file. */
class MXRecordIO(uri: String, flag: MXRecordIO.IOFlag) extends NativeResource:
  private val isWriter = flag == MXRecordIO.IOWrite
  private val functions = if isWriter then "MXRecordIOWriter" else "MXRecordIOReader"
  private val file = own:
    new NativeObject(Handle(Native.get(functions + "Create", uri).pointer, functions + "Free")) {}

  def write(record: Array[Byte]): Unit = as(MXRecordIO.IOWrite):
    Native.call("MXRecordIOWriterWriteRecord", file, record, record.length.toLong)

  /** Writes the text as UTF-8. */
  def write(record: String): Unit = write(record.getBytes(UTF_8))

  /** The next record, or null at the end. */
  def readBytes(): Array[Byte] = as(MXRecordIO.IORead):
    val size = Out()
    val record = Copied(found => if found.isNull then null else found.bytes(size.long))
    Native.call("MXRecordIOReaderReadRecord", file, record, size)
    record.value

  /** The next record as UTF-8 text, or null at the end. Other bytes are an error. */
  def read(): String =
    val bytes = readBytes()
    if bytes == null then null else UTF_8.newDecoder.decode(ByteBuffer.wrap(bytes)).toString

  /** Goes back to a reader's first record. */
  def reset(): Unit = moveTo(0)

  /** The offset of the next record. */
  def tell(): Long = as(flag)(Native.get(functions + "Tell", file).long)

  protected final def moveTo(offset: Long): Unit =
    as(MXRecordIO.IORead)(Native.call("MXRecordIOReaderSeek", file, offset))

  /** Runs `body` while no other thread uses the file, if that was opened with `needed`. */
  protected final def as[A](needed: MXRecordIO.IOFlag)(body: => A): A =
    requireOpen()
    if flag != needed then throw IllegalStateException(s"the file was opened with $flag")
    file.exclusively(body)

  override protected def release(): Unit = if file != null then file.close()

object MXRecordIO:
  enum IOFlag:
    case IOWrite, IORead

  val IOWrite: IOFlag = IOFlag.IOWrite
  val IORead: IOFlag = IOFlag.IORead

  /** The start of an image's record. */
  final case class IRHeader(label: Seq[Float], id: Long, id2: Long = 0)

  private val HeaderBytes = 24

  /** A record as `IO.ImageRecordIter` reads it: the header, and then an image file's bytes. */
  def pack(header: IRHeader, contents: Array[Byte]): Array[Byte] =
    require(header.label.nonEmpty, "the header has no label")
    // One label has a place in the header. More follow it.
    val (inside, after) =
      if header.label.size == 1 then (header.label.head, Nil) else (0f, header.label)
    val record = ByteBuffer.allocate(HeaderBytes + 4 * after.size + contents.length)
    record.order(ByteOrder.LITTLE_ENDIAN).putInt(after.size).putFloat(inside)
    record.putLong(header.id).putLong(header.id2)
    after.foreach(record.putFloat(_))
    record.put(contents).array

  def unpack(record: Array[Byte]): (IRHeader, Array[Byte]) =
    require(record.length >= HeaderBytes, s"a record of ${record.length} bytes has no header")
    val fields = ByteBuffer.wrap(record).order(ByteOrder.LITTLE_ENDIAN)
    val count = Integer.toUnsignedLong(fields.getInt())
    val (inside, id, id2) = (fields.getFloat(), fields.getLong(), fields.getLong())
    require(
      4 * count <= fields.remaining,
      s"the header claims $count labels, but only ${fields.remaining} bytes follow"
    )
    val label = if count == 0 then Vector(inside) else Vector.fill(count.toInt)(fields.getFloat())
    (IRHeader(label, id, id2), record.drop(fields.position))

/** A RecordIO file with an index from keys to records, in the local text file `idxPath`. A key is
  * known by its text, so 7 and "7" are the same.
  */
final class MXIndexedRecordIO private (
    index: Path,
    offsets: mutable.LinkedHashMap[String, Long],
    uri: String,
    flag: MXRecordIO.IOFlag
) extends MXRecordIO(uri, flag):

  def this(idxPath: String, uri: String, flag: MXRecordIO.IOFlag) =
    this(Path.of(idxPath), MXIndexedRecordIO.open(Path.of(idxPath), uri, flag), uri, flag)

  // Stays false if the RecordIO file could not be opened, so that an old index is kept.
  private var writesIndex = false
  writesIndex = flag == MXRecordIO.IOWrite

  def keys: Seq[String] = as(flag)(offsets.keys.toSeq)

  /** Makes the record with this key the next to be read. */
  def seek(idx: Any): Unit = moveTo(
    offsets.getOrElse(idx.toString, throw new NoSuchElementException(s"$index has no key $idx"))
  )

  def readIdxBytes(idx: Any): Array[Byte] = at(idx)(readBytes())
  def readIdx(idx: Any): String = at(idx)(read())

  private def at[A](idx: Any)(read: => A): A = as(MXRecordIO.IORead):
    seek(idx)
    Option(read).getOrElse(throw MXNetError(s"$index puts the key $idx past the last record"))

  def writeIdx(idx: Any, record: Array[Byte]): Unit = as(MXRecordIO.IOWrite):
    val key = idx.toString
    require(key.matches("[^\t\r\n]+"), s"the key '$key' is empty, or has a tab or a line break")
    val offset = tell()
    write(record)
    offsets(key) = offset

  def writeIdx(idx: Any, record: String): Unit = writeIdx(idx, record.getBytes(UTF_8))

  override protected def release(): Unit =
    super.release()
    if writesIndex then
      val draft = index.resolveSibling(s"${index.getFileName}.${java.util.UUID.randomUUID}")
      try
        Files.writeString(draft, offsets.iterator.map((key, at) => s"$key\t$at\n").mkString)
        Files.move(draft, index, StandardCopyOption.ATOMIC_MOVE)
      catch
        // The message for a full disk names no file.
        case error: java.io.IOException =>
          throw new java.io.IOException(s"$index: cannot write: ${error.getMessage}", error)
      finally Files.deleteIfExists(draft)

private object MXIndexedRecordIO:
  private val Entry = """([^\t]+?)\s+(\d{1,18})""".r

  // Before the RecordIO file is opened, so that a mistake here does not empty that.
  private def open(index: Path, uri: String, flag: MXRecordIO.IOFlag) =
    val offsets = mutable.LinkedHashMap.empty[String, Long]
    val whole = index.toAbsolutePath.normalize
    require(whole != Path.of(uri).toAbsolutePath.normalize, "the index needs a file of its own")
    if flag == MXRecordIO.IOWrite then
      require(
        Files.isWritable(whole.getParent) && !Files.isDirectory(whole),
        s"cannot write the index $index"
      )
    else
      val lines = Files.readString(index).stripPrefix("\uFEFF").linesIterator.map(_.trim)
      for (line, number) <- lines.zipWithIndex if line.nonEmpty do
        line match
          case Entry(key, offset) => offsets(key) = offset.toLong
          case _ => throw MXNetError(s"$index, line ${number + 1}: expected a key and an offset")
    offsets
