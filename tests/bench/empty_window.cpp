// The baseline for the window's start: a window with one word, which ends as soon as that has been drawn.

#include <QApplication>
#include <QLabel>
#include <QTimer>

#include <cstdlib>

namespace {

class EmptyWindow final : public QLabel {
public:
    using QLabel::QLabel;

protected:
    void paintEvent(QPaintEvent* event) override
    {
        QLabel::paintEvent(event);
        QTimer::singleShot(0, [] { std::_Exit(EXIT_SUCCESS); });
    }
};

} // namespace

int main(int argc, char** argv)
{
    const QApplication application(argc, argv);
    EmptyWindow window("Empty");
    window.resize(1280, 800);
    window.show();
    return QApplication::exec();
}
