package org.apache.mxnet

/** A failure inside the native library, with the library's own message. */
class MXNetError(message: String, cause: Throwable) extends RuntimeException(message, cause):
  def this(message: String) = this(message, null)
