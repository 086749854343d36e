#include "model/analysis/health/health.h"
#include "model/analysis/roles/roles.h"
#include "model/io/error.h"
#include "model/values/tensor_reader.h"

#include <Eigen/Eigenvalues>
#include <cmath>
#include <random>

namespace ckpt {
namespace {

using Matrix = Eigen::MatrixXd;

/// Beyond this many, all of them would take minutes.
constexpr Eigen::Index mostExact = 1536;
constexpr Eigen::Index estimatedCount = 128;
constexpr Eigen::Index spareDirections = 32;
constexpr int refinements = 2;

/// The matrix with its shorter side as the columns, a band of rows at a time.
class TallMatrix {
public:
    TallMatrix(const TensorReader& tensor, std::stop_token stop)
        : m_values(tensor.asBytes(), tensor.dtype(),
                   {tensor.shape().front(), tensor.elementCount() / tensor.shape().front()}),
          m_stop(std::move(stop))
    {
        if (m_values.shape()[0] < m_values.shape()[1])
            m_values = m_values.withAxesReversed();
        double largest = 0;
        forEachBand([&](const Matrix& band) { largest = std::max(largest, band.cwiseAbs().maxCoeff()); });
        m_unit = largest > 0 ? largest : 1;
    }

    /// The bands are in this unit, so that no square leaves the range of a double.
    double unit() const { return m_unit; }

    Eigen::Index width() const { return static_cast<Eigen::Index>(m_values.shape()[1]); }

    /// Each of the band's columns is a row of the matrix.
    void forEachBand(const std::function<void(const Matrix&)>& visit) const
    {
        const std::uint64_t height = m_values.shape()[0];
        const std::uint64_t step = std::max<std::uint64_t>(mebibyte / m_values.shape()[1], 1);
        for (std::uint64_t row = 0; row < height; row += step) {
            throwIfCancelled(m_stop);
            Matrix band(width(), std::min(step, height - row));
            m_values.readNumbers(row * m_values.shape()[1], {band.data(), static_cast<std::size_t>(band.size())});
            if (!band.allFinite())
                throw Error(ErrorKind::Refused, "A matrix with NaN or Inf has no singular values.");
            visit(band / m_unit);
        }
    }

private:
    TensorReader m_values;
    std::stop_token m_stop;
    double m_unit = 1;
};

/// By Gram and Schmidt. A column that adds no direction becomes zero.
void orthonormalise(Matrix& basis)
{
    for (Eigen::Index column = 0; column < basis.cols(); ++column) {
        const double length = basis.col(column).norm();
        for (int pass = 0; pass < 2; ++pass) { // The second takes out what rounding left.
            for (Eigen::Index earlier = 0; earlier < column; ++earlier)
                basis.col(column) -= basis.col(earlier).dot(basis.col(column)) * basis.col(earlier);
        }
        const double left = basis.col(column).norm();
        basis.col(column) *= left > 1e-12 * length ? 1 / left : 0;
    }
}

/// Random directions, turned towards those that the matrix stretches most (Halko, Martinsson and Tropp).
Matrix leadingDirections(const TallMatrix& matrix)
{
    std::mt19937 random(0); // NOLINT(bugprone-random-generator-seed): an estimate must be the same each time.
    std::normal_distribution<double> normal;
    Matrix basis(matrix.width(), estimatedCount + spareDirections);
    std::generate_n(basis.data(), basis.size(), [&] { return normal(random); });
    for (int round = 0; round < refinements; ++round) {
        Matrix turned = Matrix::Zero(basis.rows(), basis.cols());
        matrix.forEachBand([&](const Matrix& band) { turned += band * Matrix(band.transpose() * basis); });
        basis = turned;
        orthonormalise(basis);
    }
    return basis;
}

/// What the values that were not found have of `energy` is taken to be spread evenly over them.
void setRanks(Spectrum& spectrum, double energy)
{
    const auto others = static_cast<double>(spectrum.fullRank - spectrum.values.size());
    double sum = 0;
    double weightedLogs = 0;
    double left = energy;
    const auto add = [&](double value, double count) {
        sum += count * value;
        weightedLogs += value > 0 ? count * value * std::log(value) : 0;
    };
    for (const double value : spectrum.values) {
        add(value, 1);
        left -= value * value;
    }
    if (others > 0 && left > 1e-12 * energy)
        add(std::sqrt(left / others), others);
    if (sum == 0)
        return;
    spectrum.effectiveRank = std::exp(std::log(sum) - weightedLogs / sum);
    spectrum.stableRank = energy / (spectrum.values.front() * spectrum.values.front());
}

} // namespace

Spectrum spectrumOf(const TensorReader& tensor, const Execution& execution)
{
    if (!isMatrix(tensor.shape()) || tensor.elementCount() == 0 || kindOf(tensor.dtype()) == DTypeKind::Complex)
        throw Error(ErrorKind::Refused, "Singular values need real numbers, in more than one row and column.");
    const TallMatrix matrix(tensor, execution.stop);
    const bool isExact = matrix.width() <= mostExact;
    const Matrix basis = isExact ? Matrix() : leadingDirections(matrix);

    // They are the roots of the eigenvalues of the Gram matrix, which is small and can be added up band by band.
    const Eigen::Index size = isExact ? matrix.width() : basis.cols();
    Matrix gram = Matrix::Zero(size, size);
    double energy = 0;
    matrix.forEachBand([&](const Matrix& band) {
        gram.selfadjointView<Eigen::Lower>().rankUpdate(isExact ? band : Matrix(basis.transpose() * band));
        energy += band.squaredNorm();
    });
    const Eigen::VectorXd squares = Eigen::SelfAdjointEigenSolver<Matrix>(gram, Eigen::EigenvaluesOnly).eigenvalues();
    Spectrum spectrum = {.fullRank = static_cast<std::uint64_t>(matrix.width())};
    for (Eigen::Index place = 1; place <= (isExact ? size : estimatedCount); ++place)
        spectrum.values.push_back(std::sqrt(std::max(squares[size - place], 0.0)));
    setRanks(spectrum, energy);
    for (double& value : spectrum.values)
        value *= matrix.unit();
    return spectrum;
}

} // namespace ckpt
