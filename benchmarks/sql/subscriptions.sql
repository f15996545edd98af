-- The data is fictional: a subscription software company, with dates relative to the day this script runs.
SELECT setseed(0.37);

CREATE TABLE employees (id int PRIMARY KEY, name text NOT NULL, department text NOT NULL, hired_on date NOT NULL);
CREATE TABLE plans (id int PRIMARY KEY, name text NOT NULL, monthly_price_per_seat numeric(8, 2) NOT NULL);
CREATE TABLE customers (
  id int PRIMARY KEY, name text NOT NULL, industry text, country text NOT NULL, signed_up_on date NOT NULL,
  account_manager_id int REFERENCES employees);
CREATE TABLE subscriptions (
  id serial PRIMARY KEY, customer_id int NOT NULL REFERENCES customers, plan_id int NOT NULL REFERENCES plans,
  seats int NOT NULL, status text NOT NULL, started_on date NOT NULL, cancelled_on date, cancellation_reason text);
CREATE TABLE invoices (
  id serial PRIMARY KEY, subscription_id int NOT NULL REFERENCES subscriptions, issued_on date NOT NULL,
  due_on date NOT NULL, amount numeric(10, 2) NOT NULL, status text NOT NULL);
CREATE TABLE payments (
  id serial PRIMARY KEY, invoice_id int NOT NULL REFERENCES invoices, payment_date date NOT NULL,
  amount numeric(10, 2) NOT NULL, method text NOT NULL, status text NOT NULL);
CREATE TABLE tickets (
  id serial PRIMARY KEY, customer_id int NOT NULL REFERENCES customers, assignee_id int REFERENCES employees,
  category text NOT NULL, priority text NOT NULL, status text NOT NULL, opened_at timestamp NOT NULL,
  closed_at timestamp, satisfaction_score int CHECK (satisfaction_score BETWEEN 1 AND 5));

INSERT INTO employees
SELECT n, name, CASE WHEN n <= 6 THEN 'Sales' WHEN n <= 12 THEN 'Support' ELSE 'Finance' END,
  current_date - 1100 - (random() * 900)::int
FROM unnest(ARRAY['Amara Okafor', 'Ben Lindqvist', 'Carla Mendes', 'Dev Raman', 'Elise Fournier', 'Felix Brandt',
  'Grace Tanaka', 'Hugo Navarro', 'Ines Kowalski', 'Jamal Reid', 'Kira Novak', 'Liam Doyle', 'Mei Chen',
  'Noah Visser']) WITH ORDINALITY AS e (name, n);

INSERT INTO plans VALUES (1, 'Starter', 9), (2, 'Team', 19.5), (3, 'Business', 34), (4, 'Enterprise', 59);

INSERT INTO customers
SELECT n + 1,
  (ARRAY['Alder', 'Bluefin', 'Cobalt', 'Dunmore', 'Ember', 'Foxglove', 'Granite', 'Harbor', 'Ivory', 'Juniper',
    'Kestrel', 'Larch', 'Meridian', 'Nimbus', 'Orchard', 'Pinecrest', 'Quarry', 'Redwood', 'Summit', 'Tern'])
    [1 + n % 20] || ' ' ||
  (ARRAY['Group', 'Labs', 'Partners', 'Works', 'Systems', 'Holdings', 'Studio', 'Services', 'Ventures', 'Direct',
    'Global', 'Associates'])[1 + n / 20],
  (ARRAY['Retail', 'Healthcare', 'Education', 'Manufacturing', 'Media', 'Logistics'])[1 + floor(random() * 6.5)],
  (ARRAY['United States', 'United Kingdom', 'Germany', 'Canada', 'France', 'Australia', 'Japan'])
    [1 + floor(random() ^ 1.5 * 7)],
  current_date - 10 - (random() * 1085)::int, CASE WHEN random() < 0.85 THEN 1 + floor(random() * 6) END
FROM generate_series(0, 239) AS n;

-- Some customers never subscribe, and some hold two subscriptions.
INSERT INTO subscriptions (customer_id, plan_id, seats, status, started_on)
SELECT id, 1 + floor(random() ^ 1.3 * 4), 2 + floor(random() ^ 2 * 120), 'active',
  signed_up_on + CASE k WHEN 1 THEN (random() * 9)::int ELSE (random() * (current_date - signed_up_on))::int END
FROM customers, generate_series(1, 2) AS k WHERE id % 13 <> 0 AND (k = 1 OR id % 3 = 0) ORDER BY id, k;
UPDATE subscriptions
SET status = 'cancelled', cancelled_on = started_on + 30 + (random() * (current_date - started_on - 31))::int,
  cancellation_reason = (ARRAY['too_expensive', 'missing_features', 'switched_to_competitor', 'business_closed'])
    [1 + floor(random() ^ 1.3 * 4.5)]
WHERE started_on < current_date - 60 AND random() < 0.33;

INSERT INTO invoices (subscription_id, issued_on, due_on, amount, status)
SELECT s.id, day, day + 30, s.seats * p.monthly_price_per_seat,
  CASE WHEN random() < 0.015 THEN 'void'
    WHEN random() < CASE WHEN day > current_date - 30 THEN 0.5 ELSE 0.03 END THEN 'unpaid' ELSE 'paid' END
FROM subscriptions s JOIN plans p ON p.id = s.plan_id, generate_series(0, 36) AS m,
  LATERAL (SELECT (s.started_on + m * interval '1 month')::date AS day) AS d
WHERE day < coalesce(s.cancelled_on, current_date) ORDER BY day, s.id;

-- A paid invoice has one successful payment in full; any invoice that is not void may have a failed attempt.
INSERT INTO payments (invoice_id, payment_date, amount, method, status)
SELECT id, least(issued_on + (random() ^ 2 * 45)::int, current_date), amount,
  (ARRAY['card', 'card', 'bank_transfer', 'direct_debit'])[1 + subscription_id % 4], 'succeeded'
FROM invoices WHERE status = 'paid' ORDER BY id;
INSERT INTO payments (invoice_id, payment_date, amount, method, status)
SELECT id, issued_on, amount, (ARRAY['card', 'card', 'bank_transfer', 'direct_debit'])[1 + subscription_id % 4],
  'failed'
FROM invoices WHERE status <> 'void' AND random() < 0.07 ORDER BY id;

INSERT INTO tickets (customer_id, assignee_id, category, priority, status, opened_at)
SELECT id, 7 + floor(random() * 6), (ARRAY['bug', 'billing', 'how_to', 'feature_request'])[1 + floor(random() * 4)],
  (ARRAY['low', 'normal', 'normal', 'high', 'urgent'])[1 + floor(random() * 5)], 'open',
  signed_up_on + (random() * (current_date - signed_up_on - 1))::int + (480 + random() * 600)::int * interval '1 min'
FROM customers, generate_series(1, id * 7 % 9) AS k ORDER BY id, k;
UPDATE tickets
SET status = 'closed', satisfaction_score = CASE WHEN random() < 0.7 THEN 5 - floor(random() ^ 2 * 5) END,
  closed_at = opened_at + (20 + random() ^ 2 * CASE priority WHEN 'urgent' THEN 2400 ELSE 7000 END)::int
    * interval '1 min'
WHERE opened_at < current_date - 6 AND random() < CASE WHEN opened_at < current_date - 60 THEN 0.97 ELSE 0.7 END;
UPDATE tickets SET assignee_id = NULL WHERE status = 'open' AND random() < 0.3;

ANALYZE;
