#include "model/analysis/structure/layer_map.h"
#include "model/analysis/structure/shading.h"
#include "model/core/text.h"

#include <QTest>

#include <cmath>

using namespace ckpt;

namespace {

/// Each % in a pattern stands for 0, 1 and 2.
std::vector<std::string> expanded(const QString& patterns)
{
    std::vector<std::string> names;
    for (QStringList waiting = patterns.split(u' '); !waiting.isEmpty();) {
        const QString name = waiting.takeFirst();
        const qsizetype place = name.indexOf(u'%');
        if (place < 0)
            names.push_back(name.toStdString());
        for (int number = 0; place >= 0 && number < 3; ++number)
            waiting << QString(name).replace(place, 1, QString::number(number));
    }
    return names;
}

/// "blocks(3: q k)" is a stack of three layers with two kinds.
std::string sketch(const LayerMap& map)
{
    std::vector<std::string> stacks;
    for (const LayerMap::Stack& stack : map.stacks()) {
        const std::string layers = stack.repeats() ? std::to_string(stack.layers.size()) : join(stack.layers, " ");
        stacks.push_back(stack.name + "(" + layers + ": " + join(stack.kinds, " ") + ")");
    }
    return join(stacks, " ");
}

} // namespace

class TestLayers : public QObject {
    Q_OBJECT

private slots:
    void findsTheRepeatedBlocks_data()
    {
        QTest::addColumn<QString>("patterns");
        QTest::addColumn<QString>("expected");
        QTest::newRow("transformer") << "model.layers.%.mlp.up_proj.weight model.layers.%.self_attn.k_proj.weight "
                                        "model.layers.%.self_attn.q_proj.weight lm_head.weight"
                                     << "layers(3: q_proj k_proj up_proj) (lm_head: weight)";
        QTest::newRow("experts") << "layers.%.experts.%.w1.weight layers.%.router.weight" << "layers(3: w1 router)";
        QTest::newRow("encoder and decoder") << "encoder.block.%.q.weight decoder.block.%.q.weight"
                                             << "encoder.block(3: q) decoder.block(3: q)";
        QTest::newRow("ResNet") << "conv1.weight layer%.%.conv1.weight layer%.%.bn1.weight fc.weight fc.bias"
                                << "layer(9: conv1 bn1) (conv1 fc: weight bias)";
        QTest::newRow("U-Net") << "down_blocks.%.resnets.%.conv1.weight down_blocks.%.resnets.%.conv2.weight "
                                  "down_blocks.%.resnets.%.norm1.weight down_blocks.%.resnets.%.norm2.weight"
                               << "resnets(9: conv1 conv2 norm1 norm2)";
        QTest::newRow("Flux") << "layers/%/weight layers/%/bias" << "layers(3: weight bias)";
        QTest::newRow("chains of chains")
            << "layers/1/layers/%/weight layers/1/layers/3/layers/1/γ layers/2/weight" << "layers(5: γ weight)";
        QTest::newRow("Flax") << "params/Dense_%/kernel" << "Dense(3: kernel)";
        QTest::newRow("no repeats") << "fc1.weight fc1.bias fc2.weight" << "(fc1 fc2: weight bias)";
        QTest::newRow("odd names") << " . .. 7 //" << QString();
    }

    void findsTheRepeatedBlocks()
    {
        QFETCH(const QString, patterns);
        QFETCH(const QString, expected);
        const std::vector<std::string> names = expanded(patterns);
        const LayerMap map(names);
        for (std::size_t name = 0; name < names.size(); ++name)
            QCOMPARE(std::ranges::count(map.cellOf(name).members, name), 1);
        if (!expected.isEmpty())
            QCOMPARE(QString::fromStdString(sketch(map)), expected);
    }

    void aShortNameKeepsTheLayerAndTheExpert()
    {
        const LayerMap map(expanded("lm_head.weight model.layers.%.mlp.experts.%.up_proj.weight"));
        QCOMPARE(map.shortNameOf(0), "lm_head");
        QCOMPARE(map.shortNameOf(8), "layer 2 up_proj #1");
        QCOMPARE(map.cellOf(8).members.size(), 3);
    }

    void oneHugeValueDoesNotWashOutTheRest()
    {
        std::vector<double> values(50, 0.1);
        values.insert(values.end(), 50, 0.4);
        values.insert(values.end(), {1e36, NAN, 0});
        const Shading shading(values);
        QVERIFY(shading.shadeOf(0.4) - shading.shadeOf(0.1) > 0.3);
        QCOMPARE(shading.shadeOf(1e36), 1);
    }
};

QTEST_APPLESS_MAIN(TestLayers)
#include "tst_layers.moc"
