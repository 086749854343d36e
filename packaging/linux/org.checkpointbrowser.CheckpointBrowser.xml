<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-jld2">
    <comment>Julia data file</comment>
    <glob pattern="*.jld2"/>
    <glob pattern="*.jld"/>
    <magic>
      <match type="string" offset="0" value="HDF5-based Julia Data Format"/>
      <match type="string" offset="0" value="Julia data file (HDF5)"/>
    </magic>
  </mime-type>
  <mime-type type="application/x-bson">
    <comment>BSON document</comment>
    <glob pattern="*.bson"/>
  </mime-type>
  <mime-type type="application/x-pytorch">
    <comment>PyTorch checkpoint</comment>
    <glob pattern="*.pt"/>
    <glob pattern="*.pth"/>
    <glob pattern="*.ckpt"/>
    <glob pattern="*.pt2"/>
    <glob pattern="*.torchscript"/>
  </mime-type>
  <mime-type type="application/x-safetensors">
    <comment>safetensors file</comment>
    <glob pattern="*.safetensors"/>
  </mime-type>
  <mime-type type="application/x-gguf">
    <comment>GGUF model</comment>
    <glob pattern="*.gguf"/>
  </mime-type>
  <mime-type type="application/x-checkpoint-index">
    <comment>Index of a sharded checkpoint</comment>
    <sub-class-of type="application/json"/>
    <glob pattern="*.safetensors.index.json"/>
    <glob pattern="*.bin.index.json"/>
  </mime-type>
  <mime-type type="application/x-mxnet">
    <comment>MXNet parameters or trainer states</comment>
    <glob pattern="*.params"/>
    <glob pattern="*.states"/>
  </mime-type>
  <mime-type type="application/x-keras">
    <comment>Keras model</comment>
    <glob pattern="*.keras"/>
  </mime-type>
  <mime-type type="application/x-numpy">
    <comment>NumPy arrays</comment>
    <glob pattern="*.npy"/>
    <glob pattern="*.npz"/>
  </mime-type>
  <mime-type type="application/x-python-pickle">
    <comment>Python pickle</comment>
    <glob pattern="*.pkl"/>
    <glob pattern="*.pickle"/>
    <glob pattern="*.joblib"/>
    <glob pattern="*.pdparams"/>
    <glob pattern="*.pdopt"/>
  </mime-type>
  <mime-type type="application/x-onnx">
    <comment>ONNX model</comment>
    <glob pattern="*.onnx"/>
  </mime-type>
  <mime-type type="application/x-tflite">
    <comment>TensorFlow Lite model</comment>
    <glob pattern="*.tflite"/>
  </mime-type>
  <mime-type type="application/x-julia-serialization">
    <comment>Serialized Julia values</comment>
    <glob pattern="*.jls"/>
  </mime-type>
  <mime-type type="application/x-nemo">
    <comment>NeMo model</comment>
    <glob pattern="*.nemo"/>
  </mime-type>
</mime-info>
