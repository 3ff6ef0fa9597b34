#include "migrate/notes.h"

namespace cdc::migrate {
namespace {

struct Note {
    const Node *statement;
    Span<const char *> texts;
};

// Statements nest, and an error leaves its notes behind, so they last until the client's next statement.
MemoryContext context = nullptr;
Vec<Note> *notes = nullptr;
TimestampTz client_statement = 0;

Note *find_note(const Node *statement)
{
    const bool is_current = notes != nullptr && client_statement == GetCurrentStatementStartTimestamp();
    return is_current ? notes->find([&](const Note &note) { return note.statement == statement; }) : nullptr;
}

} // namespace

void leave_note(const Node *statement, Span<const char *> texts)
{
    take_note(statement);
    if (texts.empty())
        return;
    if (context == nullptr)
        context = new_context(TopMemoryContext);
    if (std::exchange(client_statement, GetCurrentStatementStartTimestamp()) != GetCurrentStatementStartTimestamp()) {
        notes = nullptr;
        MemoryContextReset(context);
    }
    in_context(context, [&] {
        Vec<const char *> copies;
        for (const char *text : texts)
            copies.push(pstrdup(text));
        if (notes == nullptr)
            notes = make<Vec<Note>>();
        notes->push({statement, copies});
    });
}

Span<const char *> take_note(const Node *statement)
{
    Note *note = find_note(statement);
    if (note == nullptr)
        return {};
    const Span<const char *> texts = note->texts;
    *note = notes->back();
    notes->pop();
    return texts;
}

} // namespace cdc::migrate
