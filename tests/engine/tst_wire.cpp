#include "model/core/value.h"
#include "model/io/error.h"
#include "model/io/wire.h"

#include <QTest>

using namespace ckpt;

class TestWire : public QObject {
    Q_OBJECT

private slots:
    void carriesValuesExactlyAndRefusesEveryCut()
    {
        const Value sent = Value::ofTuple({Value::ofInteger(INT64_MIN), Value::ofInteger(-1), Value::ofReal(0.1),
                                           Value::ofList({Value::ofText(std::string("a\0\xff", 3))})});
        Bytes bytes = wire::encode(sent);
        QVERIFY(sameValue(wire::decode<Value>(bytes), sent));
        for (std::size_t size = 0; size < bytes.size(); ++size)
            QVERIFY_THROWS_EXCEPTION(Error, wire::decode<Value>(ByteSpan(bytes).first(size)));
        bytes.emplace_back();
        QVERIFY_THROWS_EXCEPTION(Error, wire::decode<Value>(bytes));
    }

    void distrustsTheSender()
    {
        QVERIFY_THROWS_EXCEPTION(Error, wire::decode<std::uint8_t>(wire::encode(256U)));
        QVERIFY_THROWS_EXCEPTION(Error, wire::decode<Value::Kind>(wire::encode(99U)));
        QVERIFY_THROWS_EXCEPTION(Error, wire::decode<std::vector<Value>>(wire::encode(1ULL << 40)));
        Value deep;
        for (std::size_t depth = 0; depth < wire::Decoder::deepestNesting; ++depth)
            deep = Value::ofList({deep});
        QVERIFY_THROWS_EXCEPTION(Error, wire::decode<Value>(wire::encode(deep)));
    }
};

QTEST_APPLESS_MAIN(TestWire)
#include "tst_wire.moc"
