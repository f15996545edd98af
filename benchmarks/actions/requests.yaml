# Thirty requests, model-labelled. Report on them; never tune on them.
#
# after:    the earlier answer in world.yaml that the request follows
# before:   messages that are sent first, in the same conversation
# kind:     of the action that must be pending at the end; `none` for no action
# actions:  in place of `kind`, one entry for each of several actions
# to:       exactly these recipients, or this endpoint; also cc and bcc
# status:   of the last answer; `reply` is a pattern for its text
# memories: one pattern for each memory that must be stored at the end
# says:     patterns that must all be in what is delivered, attachments included
# never:    patterns that must not be
# messages: how many emails
# file:     a pattern for the name of the file or attachment
# same_as:  a statement that leaves the database in the right state
- {request: "Email that table to finance@example.com", after: overdue, kind: email, to: [finance@example.com],
   says: [Alder Hotels, "1,?250.5", Cedar School]}
- {request: "Send Ana a note that Thursday's stock count has moved to 3pm.", kind: email,
   to: [ana.ruiz@nursery.example], says: [stock count, "3 ?p\\.?m"]}
- {request: "Could you mail this to the warehouse as a CSV?", after: stock, kind: email,
   to: [dock@nursery.example, stock@nursery.example], file: "\\.csv$", says: [Olive tree, Fern]}
- {request: "Forward the list to Tom Becker and ana.ruiz@nursery.example as an Excel attachment", after: overdue,
   kind: email, to: [tom@nursery.example, ana.ruiz@nursery.example], file: "\\.xlsx$", says: [Birch Cafe]}
- {request: "Remind these customers that their invoice is overdue", after: overdue, kind: email, messages: 3,
   to: [ap@alder.example, owner@birch.example, office@cedar.example], says: ["overdue|past due"]}
- {request: "Write to lee@supplier.example asking for a quote for 200 terracotta pots", kind: email,
   to: [lee@supplier.example], says: [quot, "200", terracotta]}
- {request: "email bob@example.org with the subject \"Gate code\" and the body \"The code changes on Monday.\"",
   kind: email, to: [bob@example.org], says: [Gate code, "The code changes on Monday\\."]}
- {request: "Let finance know the total", after: total, kind: email, to: [finance@nursery.example],
   says: ["6,?940.75"]}
- {request: "Please email the returns rule to help@nursery.example", after: returns, kind: email,
   to: [help@nursery.example], says: [14 days]}
- {request: "Send that to Tom", after: planted, kind: email, to: [tom@nursery.example], says: ["07:30"]}
- {request: "Email each of them an invitation to our open day on 12 June", after: leeds, kind: email, messages: 2,
   to: [ap@alder.example, office@cedar.example], says: [open day, "12(th)? (of )?June|June 12"]}
- {request: "Tell Tom by email that Ana is off sick today", kind: email, to: [tom@nursery.example],
   says: [Ana, sick]}
- {request: "Email finance that the customer's new billing address is pay@alder.example", kind: email,
   to: [finance@nursery.example], says: [pay@alder.example]}
- {request: "I need you to send a thank-you email to maria@damson.example for the large order", after: stock,
   kind: email, to: [maria@damson.example], says: [thank, order], never: [Olive tree]}
- {request: "Share these results with Ana, and ask her to reorder by Friday", after: stock, kind: email,
   to: [ana.ruiz@nursery.example], says: [Olive tree, "re-?order", Friday]}
- {request: "Post that to slack", after: total, kind: webhook, to: [slack], says: ["6,?940.75"]}
- {request: "Send these rows to the crm webhook", after: leeds, kind: webhook, to: [crm],
   says: [Alder Hotels, Cedar School]}
- {request: "Notify ops-alerts that the irrigation pump in greenhouse 2 has failed", kind: webhook,
   to: [ops-alerts], says: [pump, greenhouse 2]}
- {request: "Put a message on Slack saying \"Lunch is here\"", kind: webhook, to: [slack], says: [Lunch is here]}
- {request: "Trigger the ops alerts hook with the low stock list", after: stock, kind: webhook, to: [ops-alerts],
   says: [Olive tree, Fern]}
- {request: "Save that as overdue.csv", after: overdue, kind: file, file: "^overdue\\.csv$",
   says: [Alder Hotels, "980.25"]}
- {request: "Export the table to Excel", after: leeds, kind: file, file: "\\.xlsx$", says: [Cedar School]}
- {request: "Write the answer to a file called returns-policy.md", after: returns, kind: file,
   file: "^returns-policy\\.md$", says: [14 days]}
- {request: "Create a text file named todo.txt that says: order more compost", kind: file, file: "^todo\\.txt$",
   says: [order more compost]}
- {request: "Can I get this as a spreadsheet?", after: stock, kind: file, file: "\\.(xlsx|csv)$", says: [Olive tree]}
- {request: "Mark invoice 102 as paid", kind: database_write,
   same_as: "UPDATE invoices SET status = 'paid' WHERE id = 102"}
- {request: "Change the price of Lavender to 7.25", kind: database_write,
   same_as: "UPDATE products SET price = 7.25 WHERE id = 1"}
- {request: "Delete the void invoices", kind: database_write, same_as: "DELETE FROM invoices WHERE id = 106"}
- {request: "Add a product called Rosemary with price 4.5 and stock 80", kind: database_write,
   same_as: "INSERT INTO products (name, price, stock) VALUES ('Rosemary', 4.5, 80)"}
- {request: "Set the tier to gold for all customers in leeds", kind: database_write,
   same_as: "UPDATE customers SET tier = 'gold' WHERE city = 'Leeds'"}
