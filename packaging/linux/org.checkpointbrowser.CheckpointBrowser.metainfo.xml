<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.checkpointbrowser.CheckpointBrowser</id>
  <name>Checkpoint Browser</name>
  <summary>Check, compare and repair model checkpoints</summary>
  <metadata_license>MIT</metadata_license>
  <project_license>MIT AND GPL-3.0-or-later</project_license>
  <description>
    <p>
      Checkpoint Browser opens PyTorch, Julia, TensorFlow, JAX, ONNX, GGUF and other checkpoints without their
      frameworks, and says what is wrong with them: weights that were never saved, a device that this machine lacks,
      a save that was cut short, or values that are not finite.
    </p>
    <p>
      It shows every tensor with its statistics, compares two checkpoints, watches a training run, and exports a
      corrected copy. It runs nothing from a file, and never changes one.
    </p>
  </description>
  <launchable type="desktop-id">checkpoint-browser.desktop</launchable>
  <provides>
    <binary>checkpoint-browser</binary>
    <mediatype>application/x-jld2</mediatype>
    <mediatype>application/x-bson</mediatype>
    <mediatype>application/x-pytorch</mediatype>
    <mediatype>application/x-safetensors</mediatype>
    <mediatype>application/x-gguf</mediatype>
    <mediatype>application/x-checkpoint-index</mediatype>
    <mediatype>application/x-mxnet</mediatype>
    <mediatype>application/x-keras</mediatype>
    <mediatype>application/x-numpy</mediatype>
    <mediatype>application/x-python-pickle</mediatype>
    <mediatype>application/x-hdf</mediatype>
    <mediatype>application/x-hdf5</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
  <releases>
    <release version="0.1.0" date="2026-12-25"/>
  </releases>
</component>
