package org.apache.mxnet.infer.javaapi;

/** A class, and the score that the model gave it. */
public record Classification(String className, float probability) {}
