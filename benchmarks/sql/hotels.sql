-- A hotel chain's database. All of the data is fictional; dates are relative to the day the script runs.
SELECT setseed(0.37);
CREATE TABLE hotels (id int PRIMARY KEY, name text NOT NULL, city text NOT NULL, country text NOT NULL,
  stars int NOT NULL);
CREATE TABLE rooms (id int PRIMARY KEY, hotel_id int NOT NULL REFERENCES hotels, room_number int NOT NULL,
  room_type text NOT NULL, list_price numeric(8,2) NOT NULL, status text NOT NULL);
CREATE TABLE guests (id int PRIMARY KEY, name text NOT NULL, email text, country text NOT NULL, loyalty_tier text);
CREATE TABLE bookings (id int PRIMARY KEY, guest_id int NOT NULL REFERENCES guests,
  room_id int NOT NULL REFERENCES rooms, booked_on date NOT NULL, check_in date NOT NULL, check_out date NOT NULL,
  channel text NOT NULL, status text NOT NULL, total_price numeric(10,2) NOT NULL);
CREATE TABLE payments (id serial PRIMARY KEY, booking_id int NOT NULL REFERENCES bookings, payment_date date NOT NULL,
  amount numeric(10,2) NOT NULL, method text NOT NULL, status text NOT NULL);
CREATE TABLE reviews (id serial PRIMARY KEY, booking_id int NOT NULL UNIQUE REFERENCES bookings,
  posted_on date NOT NULL, rating int NOT NULL CHECK (rating BETWEEN 1 AND 5), replied_on date);
CREATE TABLE employees (id int PRIMARY KEY, hotel_id int NOT NULL REFERENCES hotels, name text NOT NULL,
  department text NOT NULL, annual_salary numeric(9,2) NOT NULL, hired_on date NOT NULL, left_on date);
CREATE TABLE maintenance_requests (id int PRIMARY KEY, room_id int NOT NULL REFERENCES rooms,
  assigned_to int REFERENCES employees, category text NOT NULL, priority text NOT NULL, status text NOT NULL,
  reported_on date NOT NULL, resolved_on date, cost numeric(8,2));

INSERT INTO hotels VALUES
  (1, 'Harbour Lantern', 'Lisbon', 'Portugal', 4), (2, 'Casa Andorinha', 'Porto', 'Portugal', 3),
  (3, 'The Amber Court', 'Madrid', 'Spain', 5), (4, 'Orange Patio', 'Seville', 'Spain', 3),
  (5, 'Maison Brume', 'Lyon', 'France', 4), (6, 'Azure Terrace', 'Nice', 'France', 5),
  (7, 'Linden Yard', 'Berlin', 'Germany', 4), (8, 'Foghorn House', 'Hamburg', 'Germany', 3);
INSERT INTO rooms
SELECT g, h.id, 101 + (g - 1) / 8, (ARRAY['single', 'double', 'family', 'suite'])[t],
  h.stars * 20 + t * t * 12 + floor(random() * 25), CASE WHEN g % 19 = 0 THEN 'out_of_service' ELSE 'in_service' END
FROM (SELECT g, 1 + floor(random() * 4)::int AS t FROM generate_series(1, 120) g) s
JOIN hotels h ON h.id = 1 + (g - 1) % 8 ORDER BY g;
INSERT INTO guests
SELECT g, n, CASE WHEN random() < 0.9 THEN lower(replace(n, ' ', '.')) || '@example.com' END,
  (ARRAY['Germany', 'France', 'Spain', 'Portugal', 'Italy', 'Canada', 'Japan'])[1 + floor(random() * 7)::int],
  (ARRAY['silver', 'silver', 'silver', 'gold', 'gold', 'platinum'])[1 + floor(random() * 11)::int]
FROM (SELECT g, (string_to_array('Ada Ben Cora Dev Eva Finn Gia Hugo Ines Jon Kira Leo Mia Nils Olga Pau Rui Sara Tom '
  || 'Una Vera Wim Yara Zoe Omar', ' '))[1 + g % 25] || ' ' || (string_to_array('Abel Brandt Costa Duval Evers Ferro '
  || 'Gallo Hahn Ito Jansen Klein Lopes Marin Novak Ortiz Petit Quinn Rossi Sato Torres Ulm Vidal Weiss Young', ' '))
  [1 + g % 24] AS n FROM generate_series(1, 600) g) s;
-- Each room has at most one booking in each 14-day slot, so stays never overlap.
INSERT INTO bookings
SELECT row_number() OVER (ORDER BY d, r.id), guest, r.id, least(d - ahead, current_date - ahead % 30), d, d + nights,
  (ARRAY['website', 'website', 'phone', 'travel_agent', 'corporate'])[ch],
  CASE WHEN x < 0.08 + ch * 0.02 THEN 'cancelled' WHEN d >= current_date THEN 'confirmed' WHEN x > 0.96 THEN 'no_show'
    WHEN d + nights >= current_date THEN 'checked_in' ELSE 'checked_out' END, r.list_price * nights * discount
FROM (SELECT room, current_date - 1120 + slot * 14 + room % 14 + floor(random() * 7)::int AS d, random() AS keep,
    1 + floor(random() ^ 1.5 * 580)::int AS guest, 1 + floor(random() * 7)::int AS nights, random() AS x,
    floor(random() * 90)::int AS ahead, 1 + floor(random() * 5)::int AS ch, 0.8 + random() * 0.2 AS discount
  FROM generate_series(1, 120) room, generate_series(0, 84) slot) s JOIN rooms r ON r.id = room WHERE keep < 0.35;
INSERT INTO payments (booking_id, payment_date, amount, method, status)
SELECT id, CASE part WHEN 1 THEN booked_on ELSE check_out END,
  CASE part WHEN 1 THEN round(total_price * 0.3, 2) ELSE total_price - round(total_price * 0.3, 2) END,
  (ARRAY['card', 'card', 'bank_transfer', 'paypal'])[1 + floor(random() * 4)::int],
  CASE WHEN random() < 0.03 THEN 'failed' WHEN status = 'cancelled' THEN 'refunded' ELSE 'completed' END
FROM bookings, generate_series(1, 2) part WHERE part = 1 OR status = 'checked_out' ORDER BY id, part;
INSERT INTO reviews (booking_id, posted_on, rating, replied_on)
SELECT id, check_out + 1 + id % 5, 5 - floor(random() ^ 2 * 5)::int,
  CASE WHEN random() < 0.6 THEN check_out + 6 + floor(random() * 5)::int END
FROM bookings WHERE status = 'checked_out' AND check_out < current_date - 10 AND random() < 0.4 ORDER BY id;
INSERT INTO employees
SELECT g, 1 + g % 8,
  (string_to_array('Alba Bruno Celia Dario Elke Fabio Greta Henri Iris', ' '))[1 + g % 9] || ' '
    || (string_to_array('Arnaud Becker Campos Dias Engel Faure Gil Huber Imhof Jung', ' '))[1 + g % 10],
  (ARRAY['maintenance', 'reception', 'housekeeping', 'kitchen', 'management'])[1 + (g - 1) / 16 % 5],
  24000 + floor(random() * 300) * 100, current_date - CASE WHEN g <= 16 THEN 1150 ELSE 400 END - (random() * 800)::int,
  CASE WHEN g > 16 AND random() < 0.25 THEN current_date - floor(random() * 390)::int END
FROM generate_series(1, 88) g;
INSERT INTO maintenance_requests
SELECT g, room, CASE WHEN x > 0.06 THEN 1 + (room + 6) % 8 + 8 * (g % 2) END,
  (ARRAY['plumbing', 'electrical', 'air_conditioning', 'furniture', 'wifi'])[1 + floor(random() * 5)::int],
  (ARRAY['low', 'normal', 'normal', 'urgent'])[1 + floor(random() * 4)::int],
  CASE WHEN done THEN 'resolved' ELSE 'open' END, d, CASE WHEN done THEN d + took END,
  CASE WHEN done THEN 20 + random() * 600 END
FROM (SELECT *, x > 0.1 AND d + took <= current_date AS done
  FROM (SELECT g, 1 + floor(random() * 120)::int AS room, current_date - floor(random() * 1100)::int AS d,
    floor(random() * 15)::int AS took, random() AS x FROM generate_series(1, 600) g) a) s;
