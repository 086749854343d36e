#pragma once

#include "model/formats/python/numpy_library.h"

/// `paddle.save` writes a plain pickle. A state dict's tensors become NumPy arrays, beside a table of their names in
/// the program. In any other object, a tensor becomes the call `tuple((name, array))`.
namespace ckpt::paddle {

class PaddleLibrary final : public python::Library {
public:
    /// The format of a pickle that Paddle saved. Empty for any other.
    static std::optional<FormatInfo> formatOf(const python::Graph& graph, const python::Object& root,
                                              const std::string& path);

    PaddleLibrary(python::Context& context, python::NumpyLibrary& numpy, python::Object& root);

    bool isTensor(const python::Object& object) const override;
    TensorId addTensor(python::Object& tensor) override;
    void fill(python::Graph::Objects names, const TensorReader& values, const Placement& placement) override;

    /// Call it once the tree is built. The names depend on the order in which layers were made, and are no content.
    void markNameTable();

    /// Call it after an edit: `paddle.load` fails on a key of the table that the state dict lacks.
    void updateNameTable();

private:
    python::Context& m_context;
    python::NumpyLibrary& m_numpy;
    python::Object& m_root;
    std::unordered_map<const python::Object*, python::Object*> m_programNames; ///< By array.
    bool m_hasBFloat16 = false;
};

} // namespace ckpt::paddle
